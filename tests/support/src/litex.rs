//! SoCs that LiteX generates, with their BIOS and demo.

use std::path::PathBuf;
use std::time::Duration;

use crate::cache::{cached, fingerprint};
use crate::{Command, oracles, packages};

/// What the BIOS's prompt ends with.
pub const PROMPT: &str = "litex\x1b[0m> ";

/// It has on-chip memories, a UART, a timer and GPIO, and no vendor's parts.
const GENERATOR: &str = r#"
import os, sys
from litex.build.generic_platform import GenericPlatform, Pins, Subsignal
from litex.build.io import CRG
from litex.soc.cores.gpio import GPIOIn, GPIOOut
from litex.soc.integration.builder import Builder
from litex.soc.integration.soc_core import SoCCore

class Platform(GenericPlatform):
    def build(self, soc, **_):
        fragment = soc.get_fragment()
        self.finalize(fragment)
        verilog = self.get_verilog(fragment, name="bench")
        verilog.write("bench.v")
        with open("sources", "w") as sources:
            sources.writelines(source[0] + "\n" for source in self.sources)
        return verilog.ns

serial = ("serial", 0, Subsignal("tx", Pins(1)), Subsignal("rx", Pins(1)))
platform = Platform("", [("clk", 0, Pins(1)), serial, ("leds", 0, Pins(4)), ("buttons", 0, Pins(2))], name="bench")
soc = SoCCore(platform, clk_freq=int(sys.argv[2]), cpu_type="vexriscv", cpu_variant=sys.argv[1], ident="a test, of sorts",
              ident_version=False, integrated_rom_size=0x8000, integrated_main_ram_size=0x10000)
soc.crg = CRG(platform.request("clk"))
soc.leds = GPIOOut(platform.request("leds"))
soc.buttons = GPIOIn(platform.request("buttons"), with_irq=True)
soc.irq.add("buttons")
Builder(soc, output_dir=os.getcwd(), csr_json="csr.json", csr_csv="csr.csv", csr_svd="csr.svd").build()
"#;

/// A folder with `csr.json`, `csr.csv`, `csr.svd`, `software/bios/bios.bin`, `demo.bin`, and `bench.v`,
/// whose other sources are listed in `sources`.
pub fn soc(variant: &str, clock_hz: u32) -> PathBuf {
    let (tools, meson) = (packages::litex(), packages::meson());
    let key = (variant, clock_hz, GENERATOR, fingerprint(&tools), oracles::version("riscv64-unknown-elf-gcc"));
    cached("litex-soc", key, |folder| {
        let path = format!("{}:{}", meson.join("bin").display(), std::env::var("PATH").unwrap_or_default());
        let python = || {
            let command = Command::new("python3")
                .env("PYTHONPATH", format!("{}:{}", tools.display(), meson.display()))
                .env("PATH", &path);
            command.dir(folder).time_limit(Duration::from_secs(1800))
        };
        // Migen names signals by looking at its caller's source.
        std::fs::write(folder.join("soc.py"), GENERATOR).expect("a writable cache");
        python().args(["soc.py", variant, &clock_hz.to_string()]).succeed();
        python().args(["-m", "litex.soc.software.demo.demo", "--build-path"]).arg(folder).succeed();
    })
}
