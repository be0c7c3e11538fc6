//! The flags that `tickrv build` takes in GCC's spelling.
//! To clap, `-march=rv32im` is `-m` with the value `arch=rv32im`.

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{Libc, Options};

const LEVELS: [&str; 9] = ["", "0", "1", "2", "3", "s", "z", "g", "fast"];

#[derive(clap::Args)]
#[command(next_help_heading = "Compiler flags, as GCC's")]
pub struct Flags {
    /// Optimise: -O0 (the default), -O1, -O2, -O3, -Os
    #[arg(short = 'O', value_name = "LEVEL", num_args = 0..=1, default_missing_value = "")]
    optimisation: Vec<OsString>,
    /// Add debug information: -g, -g3
    #[arg(short = 'g', value_name = "LEVEL", num_args = 0..=1, default_missing_value = "")]
    debug: Vec<OsString>,
    /// Search this folder for headers, `.include` and `.incbin`
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<OsString>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<OsString>,
    /// Link with this script, not the one made from the machine file
    #[arg(short = 'T', value_name = "SCRIPT")]
    script: Option<PathBuf>,
    /// Search this folder for libraries
    #[arg(short = 'L', value_name = "DIR")]
    library_folders: Vec<PathBuf>,
    /// Link libNAME.a
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// -march=ISA (default: the machine's or core's, or rv32imf), -mabi=ilp32|ilp32f, and others for the compiler
    #[arg(short = 'm', value_name = "FLAG")]
    machine_flags: Vec<String>,
    /// For the compiler, as in -ffast-math
    #[arg(short = 'f', value_name = "FLAG")]
    features: Vec<String>,
    /// A warning, as in -Wall; or -Wl,FLAG for the linker and -Wa,FLAG for the assembler
    #[arg(short = 'W', value_name = "FLAG")]
    warnings: Vec<String>,
    /// No warnings
    #[arg(short = 'w', overrides_with = "is_quiet")]
    is_quiet: bool,
    /// -std=STANDARD
    #[arg(short = 's', value_name = "FLAG")]
    standards: Vec<String>,
    /// -nostartfiles: no start-up code. -nostdlib: nor a C library
    #[arg(short = 'n', value_name = "FLAG")]
    omissions: Vec<String>,
}

pub struct Parsed {
    /// Those that came right after a bare `-g` or `-O`, which clap took for the flag's value.
    pub sources: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub isa: Option<String>,
    pub abi: Option<String>,
    pub options: Options,
}

impl Flags {
    pub fn parse(self, options: Options) -> Result<Parsed> {
        let options = Options { linker_script: self.script, library_folders: self.library_folders, ..options };
        let mut parsed = Parsed { sources: Vec::new(), libraries: self.libraries, isa: None, abi: None, options };
        let unknown = |flag: &str, value: &str| Err(Diagnostic::error(format!("unknown flag `{flag}{value}`")));
        let mut compile_flags = Vec::new();
        let mut pass = |flag: &str, value: OsString| compile_flags.push([flag.into(), value].into_iter().collect());

        for (flag, values) in [("-O", self.optimisation), ("-g", self.debug)] {
            for value in values {
                if PathBuf::from(&value).extension().is_some() {
                    parsed.sources.push(value.into());
                    pass(flag, OsString::new());
                } else if flag == "-g" || LEVELS.iter().any(|level| value == *level) {
                    pass(flag, value);
                } else {
                    return unknown(flag, &value.to_string_lossy());
                }
            }
        }
        for (flag, values) in [("-I", self.include_folders), ("-D", self.defines), ("-U", self.undefines)] {
            values.into_iter().filter(|value| !value.is_empty()).for_each(|value| pass(flag, value));
        }
        for value in self.machine_flags {
            match value.split_once('=') {
                Some(("arch", isa)) => parsed.isa = Some(isa.to_owned()),
                Some(("abi", abi)) => parsed.abi = Some(abi.to_owned()),
                _ => pass("-m", value.into()),
            }
        }
        for value in self.features {
            if value.starts_with("lto") {
                return Err(Diagnostic::error("`-flto` is not supported with GCC or Clang"));
            }
            pass("-f", value.into());
        }
        for value in self.warnings {
            match value.strip_prefix("l,") {
                Some(flags) => parsed.options.link_flags.extend(flags.split(',').map(OsString::from)),
                None => pass("-W", value.into()),
            }
        }
        if self.is_quiet {
            pass("-w", OsString::new());
        }
        for value in self.standards {
            match value.split('=').next() {
                Some("td") => pass("-s", value.into()),
                // Every link is static.
                Some("tatic") => {}
                _ => return unknown("-s", &value),
            }
        }
        for value in self.omissions {
            match value.as_str() {
                "ostartfiles" => {}
                "ostdlib" => parsed.options.libc = Libc::None,
                _ => return unknown("-n", &value),
            }
            parsed.options.no_start_up = true;
        }
        parsed.options.compile_flags = compile_flags;
        Ok(parsed)
    }
}
