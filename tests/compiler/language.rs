//! Self-checking programs for the C17 and GNU C that firmware uses. GCC's builds pass them too.

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{repository, sandbox};

use crate::{check_all, output_of};

const BUILDS: [(&str, &str); 16] = [
    ("gcc", "-O1 -march=rv32imafc"),
    ("builtin", "-O0 -g -march=rv32imf"),
    ("builtin", "-O2 -march=rv32imafc -g"),
    ("builtin", "-O2 -march=rv32i"),
    ("builtin", "-Os -march=rv32imc"),
    ("gcc", "-O1 -march=rv32imafdc"),
    ("builtin", "-O0 -march=rv32imafdc"),
    ("builtin", "-O2 -march=rv32imafdc -g"),
    ("builtin", "-O2 -march=rv32imafdc -mabi=ilp32f"),
    ("builtin", "-O2 -march=rv32imafdc -mabi=ilp32 -mcmodel=medany"),
    ("builtin", "-Os -march=rv32imfd_zca_zcmp_zaamo -g"),
    ("builtin", "-O0 -march=rv32emac"),
    ("builtin", "-Os -march=rv32em_zca_zcb_zcmp_zbkb"),
    ("builtin", "-O2 -march=rv32ef"),
    ("builtin", "-O2 -march=rv32imc_zfinx_zalrsc"),
    ("builtin", "-O2 -march=rv32ima_zbb_zbc_zbkb_zca_zcb_zcmp"),
];

#[test]
fn guest_programs_pass_their_own_checks() {
    let sources = files_with_extension(&repository().join("tests/compiler/guest"), "c");
    check_all(sources.iter().flat_map(|source| BUILDS.map(|build| (source, build))), |(source, (toolchain, flags))| {
        output_of(&sandbox!(), toolchain, flags.split(' ').chain(source.to_str())).map(drop)
    });
}
