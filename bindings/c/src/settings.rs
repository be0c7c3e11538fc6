//! What `tickrv_set` takes. Keys and values are text, so that a new one changes no structure.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tickrv_sim::lockstep::{self, Stamp};
use tickrv_sim::numbers::{parse_address, parse_csr, parse_range};
use tickrv_sim::{Console, Diagnostic, Engine, Guest, Input, PlatformSpec, Result, Simulator, open_folder};

const KEYS: &str = "machine, core, isa, extension, base, argument, allow_dir, console, engine, cycles, memory, device, csr and context";

#[derive(Default)]
pub struct Settings {
    spec: PlatformSpec,
    base: Option<u32>,
    arguments: Vec<OsString>,
    allow_dir: Option<PathBuf>,
    has_console: bool,
    engine: Engine,
    pub lockstep: lockstep::Options,
}

struct StandardInput;

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}

impl Input for StandardInput {}

impl Settings {
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let invalid = |why: &str| Diagnostic::error(format!("`{key}` cannot be {value:?}: {why}"));
        let switch = || match value {
            "1" | "true" | "on" => Ok(true),
            "0" | "false" | "off" => Ok(false),
            _ => Err(invalid("it is on or off")),
        };
        match key {
            "machine" => self.spec.machine = Some(value.into()),
            "core" => self.spec.core = Some(value.into()),
            "isa" => self.spec.isa = Some(value.into()),
            "extension" => self.spec.extensions.push(value.into()),
            "base" => self.base = Some(parse_address(value).map_err(invalid)?),
            "argument" => self.arguments.push(value.into()),
            "allow_dir" => self.allow_dir = Some(value.into()),
            "console" => self.has_console = switch()?,
            "engine" => self.engine = value.parse()?,
            "cycles" => self.lockstep.cycles = switch()?.then_some(Stamp::Retirement),
            "memory" => self.lockstep.ignores_memory = !switch()?,
            "device" => self.lockstep.devices.push(parse_range(value).map_err(invalid)?),
            "csr" => self.lockstep.csrs.push(parse_csr(value).map_err(invalid)?),
            "context" => self.lockstep.context = value.parse().map_err(|_| invalid("it is a number up to 65535"))?,
            _ => return Err(Diagnostic::error(format!("there is no setting {key:?}: the settings are {KEYS}"))),
        }
        Ok(())
    }

    pub fn load(&self, path: &Path) -> Result<Simulator> {
        let connected = || Console::new(Box::new(StandardInput), Box::new(io::stdout()), Box::new(io::stderr()));
        let guest = Guest {
            console: self.has_console.then(connected).unwrap_or_default(),
            arguments: [path.into()].into_iter().chain(self.arguments.iter().cloned()).collect(),
            folder: self.allow_dir.as_deref().map(open_folder).transpose()?,
        };
        let mut simulator = Simulator::open(path, &self.spec, self.base, guest)?;
        simulator.engine = self.engine;
        Ok(simulator)
    }
}
