use std::collections::BTreeMap;

use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Runtime, Sandbox, Target, programs, sandbox, thorough};

use crate::{FPGA, TOOLCHAINS, VIRT, assembled, assert_in_order, built, line_of};

pub struct Profile {
    pub report: Value,
    stacks: BTreeMap<String, u64>,
}

impl Profile {
    /// Profiles on every engine, which must agree with each other and with a plain run. The totals must add up.
    #[track_caller]
    fn of(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let (plain, plain_report) = sandbox.tickrv_json("run", arguments);
        let [first, others @ ..] = ["interp", "jit", "auto"].map(|engine| {
            let options = ["--engine", engine, "--profile", "p.folded", "--profile", "p.txt"];
            let (outcome, report) = sandbox.tickrv_json("run", options.iter().chain(arguments));
            assert_eq!((outcome.status(), outcome.stdout()), (plain.status(), plain.stdout()));
            (report, sandbox.text("p.folded"), sandbox.text("p.txt"))
        });
        assert!(others.iter().all(|other| *other == first), "the engines differ");
        let (report, folded, _) = first;
        plain_report.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(report[key], *value, "{key}"));

        let lines = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
        let stacks: BTreeMap<String, u64> =
            lines.map(|(stack, cycles)| (stack.into(), cycles.parse().unwrap())).collect();
        assert_eq!(report["cycles"], stacks.values().sum::<u64>());
        let functions = report["profile"]["functions"].as_array().unwrap();
        let sum = |key: &str| functions.iter().map(|function| function[key].as_u64().unwrap()).sum::<u64>();
        assert_eq!((&report["cycles"], &report["instructions"]), (&sum("self").into(), &sum("instructions").into()));
        // Self cycles are counted by instruction and stacks by the clock, so each checks the other.
        let (mut own, mut inclusive) = (BTreeMap::<&str, u64>::new(), BTreeMap::<&str, u64>::new());
        for (stack, cycles) in &stacks {
            *own.entry(stack.rsplit(';').next().unwrap()).or_default() += cycles;
            let names: std::collections::BTreeSet<&str> = stack.split(';').collect();
            names.into_iter().for_each(|name| *inclusive.entry(name).or_default() += cycles);
        }
        for function in functions {
            let name = function["name"].as_str().unwrap();
            assert_eq!(function["self"], own.get(name).copied().unwrap_or(0), "{name}");
            assert_eq!(function["inclusive"], inclusive[name], "{name}");
        }
        Self { report, stacks }
    }

    pub fn of_guest(sandbox: &Sandbox) -> Self {
        Self::of(sandbox, &["guest.elf"])
    }

    #[track_caller]
    pub fn get(&self, function: &str, key: &str) -> u64 {
        let functions = self.report["profile"]["functions"].as_array().unwrap();
        functions.iter().find(|it| it["name"] == function).expect("the function ran")[key].as_u64().unwrap()
    }

    pub fn names(&self) -> Vec<&str> {
        self.stacks.keys().map(String::as_str).collect()
    }
}

/// On CV32E40P, an instruction takes one cycle, a jump two, and a taken branch three. A return waits a cycle for an
/// `ra` that was loaded two instructions before.
const NESTED: &str = "
    jal outer; jal inner; done: j done
    function outer; enter; li s0, 10; again: jal inner; addi s0, s0, -1; bnez s0, again; leave; ret; end outer
    function inner; addi a0, a0, 1; addi a0, a0, 1; ret; end inner";

#[test]
fn known_code_gives_known_cycles() {
    let sandbox = assembled(FPGA, NESTED);
    let profile = Profile::of_guest(&sandbox);
    let outer = 3 + 10 * (2 + 1) + 9 * 3 + 1 + 2 + (1 + 2);
    let expected = [("_start", 4), ("_start;inner", 4), ("_start;outer", outer), ("_start;outer;inner", 40)];
    assert_eq!(profile.stacks, expected.map(|(stack, cycles)| (stack.to_owned(), cycles)).into());
    assert_eq!([profile.get("inner", "calls"), profile.get("outer", "inclusive")], [11, outer + 40]);
    let details = &profile.report["profile"];
    assert_eq!([&details["deepest_stack_bytes"], &details["deepest_stack_calls"], &details["mix"]["bne"]], [16, 2, 10]);
    let table = sandbox.text("p.txt").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_in_order(
        &table,
        &["causes issue", "16 bytes, 2 calls", "source line", "28 24.6% 10", "bnez s0", "branch 18"],
    );
    sandbox.tickrv(["run", "--profile", "p.folded", "guest.elf"]).assert_stderr_has("inclusive").assert_stdout("");

    sandbox.gnu("objcopy", ["-O", "binary", "guest.elf", "guest.bin"]);
    assert_eq!(Profile::of(&sandbox, &["guest.bin"]).stacks["0x80;0x8c;0xb0"], 40);
}

#[test]
fn tail_calls_stand_on_their_callers_and_do_not_pile_up() {
    let source = "li a0, 100000; jal first; jal last; done: j done
        first: nop; tail ping
        function ping; addi a0, a0, -1; beqz a0, last; j pong; end ping
        function pong; j ping; end pong
        last: nop; ret";
    let profile = Profile::of_guest(&assembled(FPGA, source));
    let chain = [
        "_start",
        "_start;first",
        "_start;first;ping",
        "_start;first;ping;last",
        "_start;first;ping;pong",
        "_start;last",
    ];
    assert_eq!(profile.names(), chain);
    assert_eq!(["ping", "pong", "last"].map(|name| profile.get(name, "calls")), [100_000, 99_999, 2]);
}

#[test]
fn recursion_is_counted_once_however_deep() {
    let source = "li a0, 20000; jal even; done: j done
        function even; beqz a0, 1f; enter; addi a0, a0, -1; jal odd; leave; 1: ret; end even
        function odd; enter; addi a0, a0, -1; jal even; jal helper; leave; ret; end odd
        function helper; ret; end helper";
    let profile = Profile::of_guest(&assembled(FPGA, source));
    let all = ["even", "odd", "helper"].map(|name| profile.get(name, "self")).iter().sum::<u64>();
    assert_eq!([profile.get("even", "inclusive"), profile.get("even", "calls")], [all, 10_001]);
    assert_eq!(profile.get("odd", "inclusive"), all - profile.stacks["_start;even"]);
    assert!(profile.stacks.contains_key("_start;even;odd;even;odd;helper") && profile.stacks.len() < 300);
    assert_eq!(profile.report["profile"]["deepest_stack_bytes"], 16 * 20_000);
}

#[test]
fn calls_that_serve_as_jumps_do_not_pile_up() {
    let source = "jal main; done: j done
        main: mv t1, ra; li a0, 5000
        again: addi a0, a0, -1; beqz a0, 1f; jal again
        1: li a0, 5000
        ping: addi a0, a0, -1; beqz a0, 2f; jal pong; 2: jr t1
        pong: jal ping";
    let profile = Profile::of_guest(&assembled(FPGA, source));
    assert_eq!(profile.names().last(), Some(&"_start;main;again;ping;pong"));
    assert_eq!(profile.report["profile"]["deepest_stack_calls"], 4);
    assert_eq!(["again", "ping", "pong"].map(|name| profile.get(name, "calls")), [5000, 5000, 4999]);
}

#[test]
fn recursion_through_a_tail_call_keeps_its_frames() {
    let source = "li a0, 2; jal wrapper; done: j done
        function wrapper; tail body; end wrapper
        function body; enter; addi a0, a0, -1; beqz a0, 1f; jal step; 1: leave; ret; end body
        function step; enter; jal wrapper; nop; leave; ret; end step";
    let profile = Profile::of_guest(&assembled(FPGA, source));
    assert!(profile.names().iter().all(|stack| stack.starts_with("_start")));
    assert_eq!(profile.names().last(), Some(&"_start;wrapper;body;step;wrapper;body"));
}

#[test]
fn longjmp_leaves_the_calls_that_it_skips() {
    let profile = Profile::of_guest(&built("escape", "-O1 --toolchain gcc"));
    let ends_in = |name: &str| profile.names().into_iter().filter(|it| it.ends_with(name)).collect::<Vec<_>>();
    assert_eq!(ends_in(";afterwards"), ["_start;main;afterwards"]);
    assert_eq!(ends_in(";longjmp"), ["_start;main;dig;dig;dig;dig;longjmp"]);
}

const TIMER: &str = "
    .macro arm; li t5, 0x200bff8; lw t6, 0(t5); addi t6, t6, 100; li t5, 0x2004000; sw t6, 0(t5); .endm
    li sp, 0x80100000; la t0, handler; csrw mtvec, t0; arm; li t0, 0x80; csrw mie, t0";

#[test]
fn interrupts_are_not_charged_to_the_code_that_they_cut_into() {
    let profile = |enable: &str| {
        let source = format!(
            "{TIMER}; {enable}; jal work; wfi; ecall; exit
            function work; li a0, 50000; 1: addi a0, a0, -1; bnez a0, 1b; ret; end work
            function handler; csrr t5, mcause; bgez t5, 1f; enter; jal tick; leave; mret
            1: csrr t5, mepc; addi t5, t5, 4; csrw mepc, t5; mret; end handler
            function tick; arm; ret; end tick"
        );
        Profile::of_guest(&assembled(VIRT, &source))
    };
    let (quiet, busy) = (profile("nop"), profile("csrsi mstatus, 8"));
    assert_eq!(
        busy.names(),
        ["[interrupt];handler", "[interrupt];handler;tick", "_start", "_start;handler", "_start;work"]
    );
    assert_eq!(busy.get("work", "inclusive"), quiet.get("work", "inclusive"));
    assert!(busy.get("tick", "calls") > 100 && busy.get("handler", "calls") == busy.get("tick", "calls") + 1);
}

#[test]
fn a_devices_stall_is_no_interrupt() {
    let source = "li s0, 0x40000000; jal poke; jal poke; done: j done
        function poke; sw zero, 0(s0); nop; ret; end poke";
    let sandbox = assembled(VIRT, source);
    sandbox.write("slow.dev", "register data 0x0 { write { wait(100) } }\n");
    let machine = "[[memory]]\nname = 'ram'\nbase = 0x80000000\nsize = '4 KiB'\n[[device]]\nfile = 'slow.dev'\nbase = 0x40000000\n";
    sandbox.write("slow.toml", machine);
    let profile = Profile::of(&sandbox, &["--machine", "slow.toml", "guest.elf"]);
    assert_eq!(profile.names(), ["_start", "_start;poke"]);
    assert!(profile.get("poke", "self") > 200);
}

#[test]
fn tasks_keep_their_own_stacks() {
    let source = format!(
        "{TIMER}; la s0, second; li s1, 0x80200000; csrsi mstatus, 8; jal first
        function first; jal spin; j first; end first
        function second; jal spin; j second; end second
        function spin; li a0, 70; 1: addi a0, a0, -1; bgtz a0, 1b; ret; end spin
        .macro swap a, b; mv t5, \\a; mv \\a, \\b; mv \\b, t5; .endm
        function handler; arm; csrrw s0, mepc, s0; swap sp, s1; swap ra, s2; swap a0, s3; mret; end handler"
    );
    let profile = Profile::of(&assembled(VIRT, &source), &["--max-cycles", "300000", "guest.elf"]);
    assert_eq!(
        profile.names(),
        ["[interrupt];handler", "_start", "_start;first", "_start;first;spin", "second", "second;spin"]
    );
    assert!(profile.stacks["second;spin"].abs_diff(profile.stacks["_start;first;spin"]) < 3000);
}

#[test]
fn totals_are_exact_however_the_run_ends() {
    let htif = "la t0, tohost; li t1, 'a'; li t2, 0x01010000; sw t1, 0(t0); jal rest; sw t2, 4(t0)
        li t1, 1; sw t1, 0(t0); 1: jal rest; j 1b; rest: addi a0, a0, 1; ret
        .data; .balign 8; .globl tohost; tohost: .dword 0";
    for source in [htif, "jal fault; fault: nop; lw a0, 0(zero)", "li t0, 0x80400000; jalr t0", "jal 1f; 1: nop; j ."] {
        assert!(Profile::of_guest(&assembled(VIRT, source)).report["cycles"].as_u64() < Some(100));
    }
}

/// The interpreter reports each transfer, whereas compiled code's are replayed by the sequence.
#[test]
fn long_runs_of_calls_give_one_profile_on_every_engine() {
    let profile = Profile::of_guest(&built("calls", "-O2 --toolchain gcc"));
    assert_eq!(profile.get("descend", "calls"), 700 * 701 / 2);
    assert!(profile.report["profile"]["deepest_stack_calls"].as_u64() > Some(700));
}

#[test]
fn real_programs_add_up() {
    let some = || vec![programs::dhrystone(300)];
    for program in if thorough() { programs::all() } else { some() } {
        let elf = program.build(&Target::guest("rv32imf", Runtime::User), &["-O2"]);
        let profile = Profile::of(&sandbox!(), &[elf.to_str().unwrap()]);
        assert!(profile.names().iter().all(|stack| stack.starts_with("_start")), "{}", program.name);
    }
}

#[test]
fn callgrind_annotate_reads_the_same_figures() {
    let sandbox = built("squares", "-O1 -g --toolchain gcc");
    let profile = Profile::of_guest(&sandbox);
    sandbox.tickrv(["run", "--profile", "callgrind.out", "guest.elf"]);
    for (inclusive, key) in [("no", "self"), ("yes", "inclusive")] {
        let options =
            [&format!("--inclusive={inclusive}"), "--threshold=100", "--show=Cycles", "--auto=no", "callgrind.out"];
        let outcome = sandbox.command("callgrind_annotate").args(options).succeed();
        assert_eq!(outcome.stderr(), "");
        let cycles = |name: &str| {
            let line = outcome.stdout().lines().find(|line| line.ends_with(name)).unwrap().replace(',', "");
            line.split_whitespace().next().unwrap().parse::<u64>().unwrap()
        };
        assert_eq!(profile.report["cycles"], cycles("PROGRAM TOTALS"));
        for name in ["main", "square", "printf"] {
            assert_eq!(cycles(&format!(":{name}")), profile.get(name, key), "{name}");
        }
    }
}

#[test]
fn callgrind_includes_every_event_of_a_call() {
    let sandbox = assembled(FPGA, NESTED);
    sandbox.tickrv(["run", "--profile", "callgrind.out", "guest.elf"]);
    let options = ["--inclusive=yes", "--threshold=100", "--show=Instructions,Branch", "--auto=no", "callgrind.out"];
    let listing = sandbox.command("callgrind_annotate").args(options).succeed().stdout();
    let costs = |name: &str| {
        let line = listing.lines().find(|line| line.ends_with(name)).unwrap();
        line.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<u64>>()
    };
    let outer = 3 + 10 * (3 + 3) + 3;
    assert_eq!([costs(":outer"), costs(":_start")], [[outer, 18], [2 + outer + 3, 18]], "{listing}");
}

#[test]
fn callgrind_gives_each_caller_the_instructions_of_its_own_calls() {
    let source = "jal quick; jal slow; done: j done
        function quick; enter; li a0, 0; jal either; leave; ret; end quick
        function slow; enter; li a0, 1; jal either; leave; ret; end slow
        function either; bnez a0, 1f; .rept 20; nop; .endr; ret; 1: div a0, a0, a0; ret; end either";
    let sandbox = assembled(FPGA, source);
    for engine in ["interp", "jit"] {
        sandbox.tickrv(["run", "--engine", engine, "--profile", "callgrind.out", "guest.elf"]);
        let options = ["--inclusive=yes", "--threshold=100", "--show=Instructions", "--auto=no", "callgrind.out"];
        let listing = sandbox.command("callgrind_annotate").args(options).succeed().stdout();
        let count = |name: &str| listing.lines().find(|line| line.ends_with(name)).unwrap().split_whitespace().next();
        assert_eq!([count(":quick"), count(":slow")], [Some("29"), Some("10")], "{listing}");
    }
}

#[test]
fn coverage_lists_each_function_where_it_is_declared() {
    let source = "volatile int input = 3;
        static inline int square(int x) { return x > 100 ? 0 : x * x; }

        // Its first instruction comes from `square`.
        int unused(int x) {
            return square(x) + 1;
        }
        int (*volatile kept)(int);
        int main(void) {
            kept = unused;
            return square(input) - 9;
        }";
    // Clang leaves no instruction on the line of `square`.
    for toolchain in ["builtin", "gcc"] {
        let sandbox = sandbox!();
        sandbox.write("guest.c", source);
        sandbox.tickrv(["build", "-O2", "-g", "--toolchain", toolchain, "guest.c", "-o", "guest.elf"]).assert_success();
        sandbox.tickrv(["run", "--profile", "run.info", "guest.elf"]).assert_success();
        let functions = "FN:2,square\nFN:5,unused\nFN:9,main\nFNDA:1,square\nFNDA:0,unused\nFNDA:1,main\n";
        assert_in_order(&sandbox.text("run.info"), &["guest.c\n", functions, "DA:2,1\n", "DA:5,0\n", "DA:9,1\n"]);
    }
}

#[test]
fn coverage_counts_lines_and_lcov_reads_it() {
    for toolchain in TOOLCHAINS {
        // The linker leaves the lines of what it drops at address 0, where this machine has its code.
        let sandbox = built("squares", &format!("-O0 -g --machine fpga --toolchain {toolchain}"));
        sandbox.tickrv(["run", "--profile", "run.info", "guest.elf"]);
        let info = sandbox.text("run.info");
        let record = info.split("end_of_record").find(|record| record.contains("squares.c\n")).unwrap();
        let [square, add, never] = ["square", "add", "never"].map(|mark| line_of(&sandbox, "squares", mark));
        let expected = [format!("DA:{square},5\n"), format!("DA:{add},5\n"), format!("DA:{never},0\n")];
        assert_in_order(record, &["FNDA:5,square\n", "BRDA:", &expected[0], &expected[1], &expected[2]]);
        let extract = ["--quiet", "--extract", "run.info", "*/squares.c", "--output-file", "own.info"];
        sandbox.command("lcov").args(extract).succeed();
        let summary = sandbox.command("lcov").args(["--summary", "own.info"]).succeed();
        assert!((summary.stdout() + &summary.stderr()).contains("(3 of 3 functions)"), "{summary}");
    }
}

#[test]
fn nbody_is_profiled_and_logged() {
    let sandbox = sandbox!();
    let options = ["--profile", "p.folded", "--log-commits", "log", "--trace-cycles", "..100"];
    let (outcome, report) = sandbox.tickrv_json("nbody", options);
    outcome.assert_success();
    assert_eq!(report["cycles"], sandbox.tickrv_json("nbody", ["-q"]).1["cycles"]);
    let cycles =
        sandbox.text("p.folded").lines().map(|it| it.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>();
    assert_eq!(report["cycles"], cycles);
    assert!(sandbox.text("log").starts_with("core   0: 3 0x00000080 "));
}
