use crate::{TOOLCHAINS, assert_in_order, built, line_of};

fn failure(flags: &str) -> (String, impl Fn(&str) -> String + use<>) {
    let sandbox = built("crash", flags);
    let stderr = sandbox.tickrv(["run", "guest.elf"]).assert_status(125).stderr();
    (stderr, move |mark: &str| format!("crash.c:{}", line_of(&sandbox, "crash", mark)))
}

#[test]
fn a_fatal_trap_shows_every_call_with_its_line() {
    for toolchain in TOOLCHAINS {
        for level in ["-O0", "-O2 -march=rv32imfc"] {
            let (stderr, at) = failure(&format!("-g {level} --toolchain {toolchain}"));
            let deeper = format!("{}, 1000 times", at("deeper"));
            let expected = [
                "backtrace:",
                &at("poke"),
                "in leaf",
                "in descend",
                &at("bottom"),
                &deeper,
                "#1002",
                "in main",
                &at("main"),
            ];
            assert_in_order(&stderr, &expected);
        }
    }
}

#[test]
fn inlined_calls_are_shown() {
    for toolchain in TOOLCHAINS {
        let (stderr, at) = failure(&format!("-g -O2 --toolchain {toolchain}"));
        assert_in_order(&stderr, &["(inlined)  in poke at", &at("poke"), "in leaf at", &at("leaf")]);
    }
}

#[test]
fn prologues_are_read_where_there_is_no_debug_information() {
    for toolchain in TOOLCHAINS {
        let (stderr, _) = failure(&format!("-O2 --toolchain {toolchain}"));
        assert_in_order(&stderr, &["in leaf\n", "in descend\n", "in descend, 1000 times", "in main\n"]);
    }
}

#[test]
fn a_call_through_a_bad_pointer_shows_its_caller() {
    let (stderr, at) = failure("-g -O2 -DWILD --toolchain gcc");
    assert_in_order(&stderr, &["0x00000008 in [unknown]", &at("wild"), "in leaf", "in main"]);
}

#[test]
fn a_handler_that_gives_up_does_not_hide_the_calls() {
    let (stderr, at) = failure("-g -O2 -DHANDLER --toolchain gcc");
    assert_in_order(&stderr, &["idle loop", &at("poke"), "1000 times", &at("main")]);
}
