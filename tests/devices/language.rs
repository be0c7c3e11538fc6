//! Devices of a user's own, as a guest meets them.

use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Outcome, Sandbox};

use crate::{compiled, run};

const VIRT: &str = include_str!("../../sim/board/machines/virt.toml");

/// `virt` with `mine.dev` at 0x40000000, whose table goes on with `rest`.
fn with_device(description: &str, rest: &str, main: &str) -> Sandbox {
    let sandbox = compiled(&format!("#define AT(offset) WORD(0x40000000 + (offset))\n{main}"));
    sandbox.write("soc/mine.dev", description);
    sandbox.write("soc/soc.toml", format!("{VIRT}[[device]]\nfile = 'mine.dev'\nbase = 0x4000_0000\n{rest}"));
    sandbox
}

#[track_caller]
fn outcome(description: &str, rest: &str, main: &str) -> (Outcome, Value) {
    run(&with_device(description, rest, main), "--machine soc/soc.toml guest.elf", "")
}

#[test]
fn fields_follow_their_access_rules_in_every_width() {
    let description = "
        register mixed 0 reset 0x0f0f_0f0f {
            field a 3..0 read_only; field b 7..4 write_1_to_set; field c 11..8 write_1_to_clear
            field d 15..12 write_only; field e 19..16 write_0_to_clear; field f 27..24 write_1_to_toggle
        }
        register once 4 reset 0x1234 clear_on_read
        register low 8 bits 16 reset 0x1111
        register high 10 bits 8 count 2 reset 0x22
        register hidden 12 = mixed.d << 4 | mixed.c";
    let main = r#"int main(void) {
        AT(0) = 0x35a5f565;
        printf("%x %x", AT(0), AT(12));
        BYTE(0x40000001) = 0x12;
        printf(" %x %x", AT(0), AT(12));
        printf(" %x", BYTE(0x40000005));
        printf(" %x", AT(4));
        printf(" %x", AT(4));
        HALF(0x4000000a) = 0x4433;
        printf(" %x %x", AT(8), BYTE(0x4000000b));
    }"#;
    outcome(description, "", main).0.assert_stdout("3aa50a6f fa 3aa5086f 18 12 34 0 44331111 44");
}

const DMA: &str = "
    parameter rate = 1
    event done
    register from 0; register to 4; register words 8
    register status 12 write_1_to_clear { field busy 0 read_only; field finished 1 }
    register start 16 { write { status.busy = 1; schedule(done, rate * words) } }
    register left 20 = remaining(done)
    on done {
        if is_memory(from, 4 * words) { for i in 0..words { store32(to + 4 * i, load32(from + 4 * i)) } }
        status = 2
    }
    interrupt irq = status.finished";

#[test]
fn an_event_copies_memory_and_interrupts_at_its_cycle() {
    let main = r#"
        static volatile unsigned from[3] = {1, 2, 3}, to[3], taken;
        HANDLER handler(void) { taken = CSR(mcause); AT(12) = 2; }
        #define TIME(wait) to[2] = taken = 0, start = CSR(mcycle), AT(16) = 1; while (wait) {} printf("%u ", (CSR(mcycle) - start) / 100)
        int main(void) {
            unsigned start;
            AT(0) = (unsigned)from, AT(4) = (unsigned)to, AT(8) = 3;
            TIME(AT(12) & 1);
            TIME(AT(20));
            TIME(!to[2]);
            AT(12) = 2;
            ENABLE(handler, 1 << 20);
            TIME(!taken);
            TIME(({ __asm__("wfi"); !taken; }));
            printf("%x %u", taken, to[1]);
        }"#;
    let rest = "irq = 'mip.20'\nparameters = { rate = 100_000 }";
    outcome(DMA, rest, main).0.assert_stdout("3000 3000 3000 3000 3000 80000014 2");
}

#[test]
fn polling_skips_ahead_to_a_distant_event() {
    let main = "int main(void) { AT(8) = 4; for (int i = 0; i < 100; i++) { AT(16) = 1; while (AT(12) & 1) {} } }";
    let sandbox = with_device(DMA, "parameters = { rate = 1_000_000_000 }", main);
    let (_, report) = sandbox.tickrv_json("run", ["--machine", "soc/soc.toml", "guest.elf"]);
    assert_eq!(report["cycles"].as_u64().unwrap() / 1_000_000, 400_000);
}

#[test]
fn a_level_that_stays_high_is_pending_again_in_a_plic_of_ones_own() {
    let rest = "irq = 'second.33'\n[[device]]\nname = 'second'\nkind = 'plic'\nbase = 0x5000_0000";
    let main = r#"int main(void) {
        WORD(0x50000084) = 1, WORD(0x50002004) = 2, AT(0) = 1;
        for (int i = 0; i < 3; i++) {
            unsigned pending = CSR(mip) & 0x800, source = WORD(0x50200004);
            printf("%x %u ", pending, source);
            AT(0) = i == 0;
            WORD(0x50200004) = source;
        }
    }"#;
    outcome("register level 0; interrupt irq = level", rest, main).0.assert_stdout("800 33 800 33 0 0 ");
}

#[test]
fn fast_interrupts_come_in_each_cores_own_order() {
    let description = "register lines 0; interrupt a = lines & 1; interrupt b = lines & 2; interrupt c = lines & 4";
    // Every entry of the table leads to the handler, whichever mode the core has.
    let main = r#"
        __attribute__((interrupt, used)) void handler(void) {
            unsigned cause = CSR(mcause) & 31;
            printf("%u ", cause);
            AT(0) &= cause == 17 ? ~1 : cause == 29 ? ~2 : ~4;
        }
        __asm__(".text; .option push; .option norvc; .balign 256; table: .rept 32; j handler; .endr; .option pop");
        extern char table[];
        int main(void) { AT(0) = 7; ENABLE(table, ~0x80); while (AT(0)) {} }"#;
    let sandbox = with_device(description, "irq = { a = 'mip.17', b = 'mip.29', c = 'external.3' }", main);
    for (core, order) in [("ibex", "17 29 11 "), ("cv32e40p", "29 17 11 ")] {
        run(&sandbox, &format!("--core {core} --machine soc/soc.toml guest.elf"), "").0.assert_stdout(order);
    }
}

#[test]
fn a_fifo_a_function_and_wait_states() {
    let description = "
        wait 3
        fifo queue 2
        fn twice(x) { if x > 100 { return 1 }; return 2 * x }
        register data 0 { write { push(queue, twice(value)) }; read { value = pop(queue) } }
        register level 4 = length(queue) | full(queue) << 4
        register slow 8 { write { wait(value) } }";
    let main = r#"
        static unsigned time(volatile unsigned *place, unsigned value) {
            unsigned start, end;
            __asm__ volatile("csrr %0, mcycle; sw %2, 0(%3); nop; nop; nop; csrr %1, mcycle" : "=&r"(start), "=r"(end) : "r"(value), "r"(place));
            return end - start;
        }
        int main(void) {
            AT(0) = 4, AT(0) = 200, AT(0) = 5;
            printf("%x", AT(4));
            for (int i = 0; i < 3; i++) printf(" %u", AT(0));
            static unsigned word;
            printf(" %u %u", time(&AT(8), 0) - time(&word, 0), time(&AT(8), 1000) - time(&AT(8), 0));
        }"#;
    outcome(description, "", main).0.assert_stdout("12 8 1 0 3 1000");
}

#[test]
fn a_bus_error_names_its_register() {
    let description = "bus unlisted_fault; size 16; register key 0; register secret 4 { fault if writing && key != 7 }";
    let allowed = "int main(void) { AT(0) = 7; AT(4) = 9; AT(0) = 0; return AT(4); }";
    outcome(description, "", allowed).0.assert_status(9);
    let refused = outcome(description, "", "int main(void) { AT(4) = 9; }").0;
    refused.assert_status(125).assert_stderr_has("store access fault").assert_stderr_has("mine.secret");
    outcome(description, "", "int main(void) { return AT(8); }").0.assert_stderr_has("load access fault");
}

#[test]
fn constants_stand_in_for_ready_bits() {
    let rest = "[constants]\nmine.control.ready = 1\n0x5000_0010 = 0x200";
    let main = r#"int main(void) { AT(0) = 1; WORD(0x50000010) = 0; printf("%x %x", AT(0), WORD(0x50000010)); }"#;
    outcome("register control 0 { field ready 25 }", rest, main).0.assert_stdout("2000001 200");
}

#[test]
fn no_description_hangs_the_simulator() {
    let endless = [
        "register a 0 { write { for i in 0..0xffff_ffff { for j in 0..0xffff_ffff { a += 1 } } } }",
        "event again; register a 0 { write { schedule(again, 0) } }; on again { schedule(again, 0); for i in 0..9999 {} }",
        "on reset { for i in 0..2 { i = 0 } }",
    ];
    for description in endless {
        let stopped = outcome(description, "", "int main(void) { AT(0) = 1; for (;;) {} }").0;
        stopped.assert_status(125).assert_stderr_has("`mine` does too much work");
    }
}

#[test]
fn a_mistake_has_its_place_in_the_file_that_holds_it() {
    let sandbox = with_device("register a 0\n\nregister b 2", "", "int main(void) {}");
    let refusal = || sandbox.tickrv(["run", "--machine", "soc/soc.toml", "guest.elf"]).assert_status(2);
    refusal().assert_stderr_has("mine.dev:3").assert_stderr_has("overlaps `a`");
    std::fs::remove_file(sandbox.path("soc/mine.dev")).unwrap();
    refusal().assert_stderr_has("soc.toml:").assert_stderr_has("mine.dev");
}
