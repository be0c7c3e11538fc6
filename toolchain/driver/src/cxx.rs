//! C++, which goes to an installed `g++`. It gets our target and the headers of the C library that we will link.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::external::{GNU_PREFIXES, INSTALL_GCC, on_path, target_flags};
use crate::installation::Installation;
use crate::tools::{as_operand, command_line, read};
use crate::{Build, CommandLine, Event, Input, Language, Product, Stage};

/// Set for the compiler that is called. If that is a copy of tickrv under GCC's name, it must not call on.
const CALLED: &str = "TICKRV_CALLED_FOR_CXX";

impl Build<'_> {
    /// Takes each C++ source as far as `stage`. The other compiler writes the files that `line` asks for.
    pub fn translate_cxx(&self, line: &CommandLine, stage: Stage) -> Result<()> {
        let sources = self.inputs.iter().filter(|input| matches!(input, Input::Source(_, Language::Cxx)));
        sources.filter_map(Input::path).try_for_each(|source| {
            let mode = match stage {
                Stage::Preprocess => "-E",
                Stage::Check => "-fsyntax-only",
                Stage::Lower => return Err(Diagnostic::error("`-emit-ir` is for C")),
                Stage::Compile => "-S",
                Stage::Assemble => "-c",
            };
            let output = line.output.iter().flat_map(|output| ["-o".into(), output.into()]);
            self.run_cxx(source, [mode.into()].into_iter().chain(line.rule.words.iter().cloned()).chain(output))
        })
    }

    pub(crate) fn compile_cxx(&self, source: &Path, object: &Path) -> Result<Product> {
        self.run_cxx(source, ["-c".into(), "-o".into(), object.into()])?;
        read(object).map(Product::from)
    }

    fn run_cxx(&self, source: &Path, words: impl IntoIterator<Item = OsString>) -> Result<()> {
        let failure = |message: String| Diagnostic::error(message).in_file(source.display().to_string());
        let compiler = GNU_PREFIXES.iter().find_map(|prefix| on_path(&format!("{prefix}g++")));
        let Some(compiler) = compiler.filter(|_| std::env::var_os(CALLED).is_none()) else {
            let error = failure("tickrv compiles only C, and found no RISC-V `g++` on PATH for this C++".into());
            return Err(error.with_note(format!("install {INSTALL_GCC}")));
        };
        let mut command = Command::new(&compiler);
        // Our linker cannot read GCC's intermediate code.
        command
            .args(target_flags(self, &compiler, &[]))
            .args(&self.options.compile_flags)
            .arg("-fno-lto")
            .env(CALLED, "1");
        if !self.options.no_standard_headers {
            let headers = self.picolibc()?.map(|picolibc| Ok(picolibc.headers));
            // GCC's own <stdint.h> leads on to a C library's.
            command.arg("-idirafter").arg(Installation::new(self)?.headers("include")?);
            command.arg("-isystem").arg(headers.unwrap_or_else(|| Installation::new(self)?.headers("libc/include"))?);
        }
        command.args(words).arg("-xc++").arg(if source == "-" { source.into() } else { as_operand(source) });
        (self.observer)(Event::Step(&command_line([command.get_program()].into_iter().chain(command.get_args()))));
        let status = command.status().map_err(|cause| Diagnostic::io("run", &compiler, &cause))?;
        let name = compiler.file_name().unwrap_or_default().display();
        if status.success() { Ok(()) } else { Err(failure(format!("{name} failed ({status})"))) }
    }
}
