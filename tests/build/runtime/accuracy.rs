//! The transcendental functions, judged by MPFR.

use tickrv_testkit::{Sandbox, repository, sandbox, thorough};

use super::{FLAGS, guest_source};
use crate::{build, tickrv};

fn build_with_mpfr(sandbox: &Sandbox, source: &str) {
    let flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-o", "host", "-lmpfr", "-lgmp", "-lm"];
    sandbox.command("cc").arg(repository().join(source)).args(flags).succeed();
}

#[test]
fn every_function_is_within_one_ulp_and_reports_its_errors() {
    let sandbox = sandbox!();
    guest_source(&sandbox, "accuracy.c");
    build_with_mpfr(&sandbox, "tests/build/guest/accuracy_judge.c");
    let builds = [
        ("-march=rv32imf", 1000),
        ("-march=rv32gc", 600),
        ("-march=rv32em_zfinx", 100),
        ("-march=rv32i", 60),
        ("-march=rv32imac --toolchain clang", 200),
    ];
    for (options, cases) in builds {
        let cases = if thorough() { 100 * cases } else { cases };
        build(&sandbox, &format!("{FLAGS} -O2 {options} -DCASES={cases} accuracy.c"));
        let results = tickrv(&sandbox, "run a.out").assert_success().stdout();
        sandbox.command(sandbox.path("host")).stdin(results).succeed();
    }
}

#[test]
fn the_coefficients_are_those_that_the_script_fits() {
    let sandbox = sandbox!();
    build_with_mpfr(&sandbox, "scripts/fit_math.c");
    for name in ["coefficients", "fpu_coefficients", "long_coefficients"] {
        let stored = std::fs::read_to_string(repository().join(format!("firmware/libc/math/{name}.h"))).unwrap();
        sandbox.command(sandbox.path("host")).arg(name).succeed().assert_stdout(&stored);
    }
}

#[test]
fn the_environment_is_saved_held_and_restored() {
    let source = r#"
        #include <assert.h>
        #include <fenv.h>
        #include <math.h>
        #include <stdlib.h>
        volatile double one = 1, three = 3, zero = 0, result;
        int main(void) {
            fenv_t saved;
            fexcept_t flags;
            assert(fesetround(FE_UPWARD) == 0 && fesetround(7) != 0 && fegetround() == FE_UPWARD);
            assert(one / three == 0x1.5555555555556p-2 && strtod("0.3", 0) == 0x1.3333333333334p-2);
            assert(nearbyint(one + 0.25) == 2 && lrintf(-one - 0.75) == -1 && fma(one, one, 0x1p-99) > 1);
            assert(pow(three, 2) == 9 && log2(one * 8) == 3 && cbrt(three * 9) == 3 && exp2(three) == 8);
            assert(feholdexcept(&saved) == 0 && fetestexcept(FE_ALL_EXCEPT) == 0);
            result = nearbyint(one + 0.5);
            assert(fetestexcept(FE_ALL_EXCEPT) == 0);
            fesetround(FE_DOWNWARD);
            result = one / zero;
            assert(feupdateenv(&saved) == 0 && fegetround() == FE_UPWARD);
            assert(fetestexcept(FE_ALL_EXCEPT) == (FE_DIVBYZERO | FE_INEXACT));
            fegetexceptflag(&flags, FE_DIVBYZERO | FE_INVALID);
            assert(fesetenv(FE_DFL_ENV) == 0 && fegetround() == FE_TONEAREST && !fetestexcept(FE_ALL_EXCEPT));
            feraiseexcept(FE_INVALID | FE_OVERFLOW);
            fesetexceptflag(&flags, FE_DIVBYZERO | FE_INVALID);
            assert(fetestexcept(FE_ALL_EXCEPT) == (FE_DIVBYZERO | FE_OVERFLOW));
        }"#;
    let sandbox = sandbox!();
    sandbox.write("a.c", source);
    tickrv(&sandbox, "run a.c").assert_success();
}

#[test]
fn a_program_that_says_it_uses_the_environment_is_not_folded_or_reordered() {
    let source = r#"
        #include <assert.h>
        #include <fenv.h>
        #include <math.h>
        #define CHECK(type, third) do { \
            type one = 1, results[3]; \
            for (int i = 0; i < 2; i++) fesetround(i ? FE_UPWARD : FE_DOWNWARD), results[i] = one / 3; \
            results[2] = third; \
            fesetround(FE_TONEAREST); \
            assert(results[0] < results[1] && results[1] == results[2]); \
            feclearexcept(FE_ALL_EXCEPT); \
            type unused = one / 0; \
            assert(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO); \
        } while (0)
        static const double nearest = 1.0 / 3;
        int main(void) {
            CHECK(float, 1.0f / 3);
            CHECK(double, 1.0 / 3);
            CHECK(long double, 1.0L / 3);
            fesetround(FE_UPWARD);
            assert(nearest < 1.0 / 3 && (float)16777217 == 16777218 && sqrtf(2) == 0x1.6a09e8p0f);
        }"#;
    let sandbox = sandbox!();
    sandbox.write("flag.c", source);
    sandbox.write("pragma.c", format!("#pragma STDC FENV_ACCESS ON\n{source}"));
    for words in ["-O2 -frounding-math flag.c", "-O2 pragma.c"] {
        build(&sandbox, words);
        tickrv(&sandbox, "run a.out").assert_success();
    }
}
