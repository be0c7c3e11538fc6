//! The readers of LiteX's register maps and of SVD files.

use crate::Target;
use crate::seeds::{files, literals, words};

pub const ADDRESS_SPACE: u64 = 2_000_000_000;

const JSON: &str = r#"{
    "csr_bases": {"leds": 4026531840, "identifier_mem": 4026533888, "spi": 4026535936},
    "csr_registers": {
        "leds_out": {"addr": 4026531840, "size": 1, "type": "rw"},
        "spi_status": {"addr": 4026535936, "size": 2, "type": "ro"}
    },
    "constants": {
        "config_clock_frequency": 50000000, "config_cpu_type_vexriscv": null, "config_cpu_variant_lite": null,
        "config_cpu_reset_addr": 0, "config_identifier": "a soc", "leds_interrupt": 2
    },
    "memories": {"rom": {"base": 0, "size": 32768, "type": "cached"}}
}"#;

fn importer(seeds: Vec<Vec<u8>>, words: Vec<Vec<u8>>) -> Target {
    let run = |text: &[u8]| tickrv_import::import("map", &String::from_utf8_lossy(text), 115_200).map(drop);
    Target { seeds, words, run: Box::new(run) }
}

pub fn litex_map() -> Target {
    importer([literals("tests/devices/importing.rs"), vec![JSON.into()]].concat(), words("toolchain/import/src/litex"))
}

pub fn svd_file() -> Target {
    importer(files("tests/devices", "svd"), words("toolchain/import/src/svd"))
}
