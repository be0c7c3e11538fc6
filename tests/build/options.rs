//! GCC's options, against its own lists of them.

use std::collections::BTreeSet;

use tickrv_driver::{CommandLine, Mode};
use tickrv_testkit::{Sandbox, parallel_map, sandbox, thorough};

use crate::tickrv;

/// Each option as GCC's help shows it, with a value if it has a place for one.
fn listed(sandbox: &Sandbox) -> BTreeSet<String> {
    let classes = ["", "=common", "=c", "=optimizers", "=target", "=params", "=warnings", "=undocumented"];
    let help = classes.map(|class| sandbox.gnu("gcc", [format!("--help{class}")]).stdout()).concat();
    let names = help.lines().filter_map(|line| line.strip_prefix("  -")?.split_whitespace().next());
    let with_value = |name: &str| match name.split_once(['=', '<', '[', '{']) {
        Some(_) if name.starts_with("-param=") => format!("-{}=1", name.rsplit_once('=').unwrap().0),
        Some((start, _)) if name[start.len()..].starts_with('=') => format!("-{start}=1"),
        Some((start, _)) if name[start.len()..].starts_with("[=") || name.starts_with("fopt-info") => {
            format!("-{start}")
        }
        Some((start, _)) => format!("-{start}x"),
        None => format!("-{name}"),
    };
    names.map(with_value).collect()
}

/// The error for a command line with `option`, if there is one. A word follows, which may be its value.
fn complaint(option: &str) -> Option<String> {
    let line = CommandLine::parse(Mode::Cc, [option, "-Dx"].map(Into::into));
    line.and_then(|line| line.check_compile_flags()).err().map(|error| error.message)
}

#[test]
fn every_option_that_gcc_lists_is_taken_or_refused_with_a_reason() {
    let sandbox = sandbox!();
    let mut options = listed(&sandbox);
    assert!(options.len() > 1400, "{}", options.len());
    // clap and the frame of all tools take these first. The last two are Go's, or only the start of a name.
    options.retain(|it| !["--help", "-v", "--verbose", "-frequire-return-statement", "-gant"].contains(&it.as_str()));
    // GCC's help leaves out the negative forms, which its completions have.
    let completions =
        ["-fno-", "-mno-"].map(|start| sandbox.gnu("gcc", [format!("--completion={start}")]).stdout()).concat();
    let negatives = completions.lines().filter(|it| options.contains(&it.replacen("no-", "", 1)));
    let all: Vec<&str> = options.iter().map(String::as_str).chain(negatives).collect();

    let complaints: Vec<String> = all.iter().filter_map(|option| complaint(option)).collect();
    let unknown: Vec<&String> = complaints.iter().filter(|it| it.contains("is not an option")).collect();
    assert!(unknown.is_empty(), "{unknown:#?}");
    let refused = complaints.iter().filter(|it| it.contains("is not supported: ")).count();
    assert!(refused * 25 < all.len(), "{refused} of {} are refused", all.len());
    assert!(complaint("-fno-such-option").unwrap().contains("is not an option"));
}

/// A flag that GCC turns into a macro changes what programs mean, so it cannot be accepted without effect.
#[test]
fn accepted_flags_define_the_macros_that_they_do_in_gcc() {
    // These describe code that we may make, and do not: they promise a program nothing.
    let permissions =
        ["FINITE_MATH", "ASSOCIATIVE", "RECIPROCAL", "SIGNED_ZEROS", "TRAPPING_MATH", "__GCC_IEC_559", "CFI_ASM"];
    let others = [
        "__EXCEPTIONS",
        "__FLT_EVAL_METHOD",
        "_FAST_FMA",
        "__STDC_IEC_",
        "__LIBGCC_",
        "_CHARSET_NAME",
        "_IS_IEC_60559",
    ];
    let sandbox = sandbox!();
    sandbox.write("a.c", "");
    let common = ["-march=rv32imc", "-mabi=ilp32", "-E", "-dM", "a.c"];
    let ours = |flag: &str| sandbox.tickrv(["cc", flag].into_iter().chain(common));
    let theirs = |flag: &str| tickrv_testkit::oracles::gnu("gcc").dir(sandbox.root()).arg(flag).args(common).run();
    let changes = |before: &str, after: &str| -> BTreeSet<String> {
        let [before, after] = [before, after].map(|text| text.lines().collect::<BTreeSet<_>>());
        let names = before.symmetric_difference(&after).filter_map(|line| line.split(' ').nth(1));
        names.filter(|name| !permissions.iter().chain(&others).any(|it| name.contains(it))).map(String::from).collect()
    };
    let (our_base, their_base) = (ours("-O0").stdout(), theirs("-O0").stdout());

    let mut flags: Vec<String> =
        "-fshort-wchar -fsigned-char -ffreestanding -fgnu89-inline -fno-math-errno -frounding-math -mno-div -fPIE -fpic -Os -std=c11"
            .split(' ')
            .map(String::from)
            .collect();
    let is_switch = |it: &String| (it.starts_with("-f") || it.starts_with("-m")) && !it.contains('=');
    let switches = listed(&sandbox).into_iter().filter(is_switch).filter(|_| thorough());
    flags.extend(switches.flat_map(|it| [format!("{}no-{}", &it[..2], &it[2..]), it]));
    // They change what -E prints.
    flags.retain(|it| {
        complaint(it).is_none()
            && !["help", "version", "preprocessed", "syntax-only", "directives"].iter().any(|word| it.contains(word))
    });
    let differences = parallel_map(flags, |flag| {
        let gcc = theirs(&flag);
        let expected = if gcc.succeeded() { changes(&their_base, &gcc.stdout()) } else { return None };
        let found = changes(&our_base, &ours(&flag).assert_success().stdout());
        (!expected.is_subset(&found)).then(|| format!("{flag}: GCC changes {expected:?}, and we {found:?}"))
    });
    let differences: Vec<String> = differences.into_iter().flatten().collect();
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn long_and_indirect_spellings_act_as_in_gcc() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "#include <b.h>\n__STDC_VERSION__ ONE TWO THREE __OPTIMIZE_SIZE__ __STDC_HOSTED__ __riscv_atomic __FILE__",
    );
    sandbox.write("root/include/b.h", "b");
    sandbox.write("c.h", "#define THREE 3\nc");
    for words in [
        "--std=c99 --define-macro=ONE=1 --define-macro TWO --undefine-macro TWO --include-directory root/include",
        "--std gnu11 --optimize=s --freestanding --include c.h -iprefix root/ -iwithprefix include",
        "-Wp,-DONE=2,-Iroot/include,-MD,rule -Xpreprocessor -imacros -Xpreprocessor c.h",
        "-Broot -fmacro-prefix-map=a=z --machine-no-relax --warn-all --pedantic --no-line-commands",
    ] {
        let words = format!("-march=rv32imac -mabi=ilp32 --preprocess -P a.c {words}");
        let tokens = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let ours = tokens(tickrv(&sandbox, &format!("cc {words}")).assert_success().stdout());
        assert!(!words.contains("-MD") || sandbox.text("rule").starts_with("a.o: a.c"));
        assert_eq!(ours, tokens(sandbox.gnu("gcc", words.split(' ')).stdout()), "{words}");
    }
    tickrv(&sandbox, "cc -mcpu=sifive-e31 -E -dM c.h").assert_stdout_has("__riscv_atomic");
    tickrv(&sandbox, "cc -MM -MG -I. a.c").assert_stdout("a.o: a.c b.h\n");
    tickrv(&sandbox, "cc -E --no-such-thing c.h").assert_status(1).assert_stderr_has("`--no-such-thing` is not");
}

#[test]
fn position_independent_code_runs_where_it_was_not_linked() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        r#"asm(".global _start\n_start: j begin");
        int small = 3, table[] = {1, 2, 3, 4, 5, 6};
        volatile int choice = 4;
        __attribute__((noinline)) static int pick(int n) {
            switch (n) { case 0: return table[1]; case 1: return small; case 2: return choice; case 3: return 1.5f * small;
                         case 4: return table[5] + small + "text"[choice - 4]; case 5: return table[choice]; default: return 0; }
        }
        void begin(void) { register int a0 asm("a0") = pick(choice); asm volatile("li a7, 93; ecall" :: "r"(a0)); }"#,
    );
    tickrv(&sandbox, "cc -O2 -fPIC -nostdlib -Wl,-N,--no-relax -Ttext=0x10000 a.c").assert_success();
    tickrv(&sandbox, "objcopy -O binary a.out image").assert_success();
    tickrv(&sandbox, "run --machine open --base 0x345678 image").assert_status(6 + 3 + i32::from(b't'));
}

#[test]
fn without_float_division_the_runtime_divides() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <math.h>\nvolatile float x = 243; int main(void) { return sqrtf(x / 3); }");
    tickrv(&sandbox, "build -O2 -mno-fdiv a.c").assert_success();
    tickrv(&sandbox, "run a.out").assert_status(9);
    let listing = sandbox.gnu("objdump", ["-d", "a.out"]).stdout();
    assert!(!listing.contains("fdiv.s") && !listing.contains("fsqrt.s"));
}

#[test]
fn a_flag_that_ours_refuses_reaches_another_toolchain() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "volatile int x = 2147483647; int main(void) { return x + x < 0; }");
    tickrv(&sandbox, "build -ftrapv a.c").assert_status(2).assert_stderr_has("`-ftrapv` is not supported: ");
    tickrv(&sandbox, "build --toolchain gcc -ftrapv a.c").assert_success();
    assert!(sandbox.gnu("nm", ["a.out"]).stdout().contains("__addvsi3"));
}
