//! An installed GCC with GNU ld, or Clang with LLD, run as processes.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_extension::Spelling;
use tickrv_ir::Abi;
use tickrv_isa::Arch;

use crate::builtin::Builtin;
use crate::link_command::LinkCommand;
use crate::tools::{Tools, as_operand, command_line, file_identity, read, write};
use crate::{Build, Event, Language, Product, Toolchain, extensions, main_marker, picolibc};

pub const GNU_PREFIXES: [&str; 7] = [
    "riscv32-unknown-elf-",
    "riscv64-unknown-elf-",
    "riscv-none-elf-",
    "riscv32-none-elf-",
    "riscv64-none-elf-",
    "riscv32-elf-",
    "riscv64-elf-",
];
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;
pub const INSTALL_GCC: &str = "GCC: `apt install gcc-riscv64-unknown-elf` on Debian and Ubuntu, `brew install \
                           riscv64-elf-gcc` on macOS";
const INSTALL_CLANG: &str =
    "Clang and LLD: `apt install clang lld` on Debian and Ubuntu, `brew install llvm lld` on macOS";

/// Beside the single letters. A build that has no others runs no process to ask.
const KNOWN_TO_ALL: [&str; 2] = ["zicsr", "zifencei"];
const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// Bare metal has no permissions to warn of, and linkers before 2.39 reject the flag that turns this warning off.
const NOISE: &str = "has a LOAD segment with RWX permissions";

pub struct External<'a> {
    build: &'a Build<'a>,
    compiler: PathBuf,
    linker: PathBuf,
    target_flags: Vec<String>,
    /// It goes when the build ends.
    scratch: &'a Path,
    firmware_root: PathBuf,
}

impl<'a> External<'a> {
    pub fn find(build: &'a Build, scratch: &'a Path) -> Result<Self> {
        let is_clang = build.options.toolchain == Toolchain::Clang;
        if build.options.compile_flags.iter().any(|flag| flag.to_string_lossy().starts_with("-flto")) {
            return Err(Diagnostic::error("`-flto` needs the built-in toolchain"));
        }
        let installed = |(compiler, linker): (String, String)| Some((on_path(&compiler)?, on_path(&linker)?));
        let Some((compiler, linker)) = program_names(is_clang).into_iter().find_map(installed) else {
            let advice = format!("install {}", if is_clang { INSTALL_CLANG } else { INSTALL_GCC });
            return Err(Diagnostic::error("found no such RISC-V compiler and linker on PATH").with_note(advice));
        };
        let firmware_root = scratch.join("firmware");
        build.firmware.write(&firmware_root, |path| path.ends_with(".h"))?;
        if build.target.has_custom_instructions() {
            let header = tickrv_extension::c_header(&build.target.isa, Spelling::Insn);
            write(&firmware_root.join(extensions::HEADER), header.as_bytes())?;
        }
        let fixed: &[&str] = if is_clang { &["--target=riscv32-unknown-elf", "-Qunused-arguments"] } else { &[] };
        let target_flags = target_flags(build, &compiler, fixed);
        Ok(Self { build, compiler, linker, target_flags, scratch, firmware_root })
    }

    fn compiler(&self, flags: &[OsString]) -> Command {
        let mut command = Command::new(&self.compiler);
        command.args(&self.target_flags).args(flags).args(["-nostdinc", "-fno-pic", "-ftls-model=local-exec"]);
        // Under this ABI, Clang expects other frames of the shared prologues than GCC and picolibc do.
        if self.build.options.toolchain == Toolchain::Clang && self.build.target.abi == Abi::Ilp32e {
            command.arg("-mno-save-restore");
        }
        // The scratch folder's name must not reach the output, which is the same from run to run.
        command.arg(format!("-ffile-prefix-map={}=tickrv", self.scratch.display()));
        command
    }

    /// Adds the marker to `assembly`, which came of `source`, if it defines a `main` that has no parameters.
    fn mark_main(&self, source: &Path, flags: &[OsString], assembly: &Path) -> Result<()> {
        let text = read(assembly)?;
        if !text.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"main:")) {
            return Ok(());
        }
        let probe = self.scratch.join(assembly.file_name().unwrap_or_default()).with_extension("probe.c");
        write(&probe, main_marker::PROBE.as_bytes())?;
        let mut command = self.compiler(flags);
        command.args(["-w", "-fsyntax-only", "-include"]).arg(as_operand(source)).arg(probe);
        if command.output().is_ok_and(|output| output.status.success()) {
            write(assembly, &[text, main_marker::assembly().into_bytes()].concat())?;
        }
        Ok(())
    }

    fn run_compiler(&self, mode: &[&str], source: &Path, flags: &[OsString], output: &Path) -> Result<()> {
        let mut command = self.compiler(flags);
        command.args(mode).arg(as_operand(source)).arg("-o").arg(as_operand(output));
        self.run(command).map_err(|error| error.in_file(source.display().to_string()))
    }

    fn run(&self, mut command: Command) -> Result<()> {
        let observer = self.build.observer;
        observer(Event::Step(&command_line([command.get_program()].into_iter().chain(command.get_args()))));
        let program = PathBuf::from(command.get_program());
        let output = command.stdin(Stdio::null()).output().map_err(|cause| Diagnostic::io("run", &program, &cause))?;
        let messages = String::from_utf8_lossy(&output.stderr);
        observer(Event::Output(&messages.split_inclusive('\n').filter(|it| !it.contains(NOISE)).collect::<String>()));
        observer(Event::Printed(&output.stdout));
        if output.status.success() {
            return Ok(());
        }
        let name = program.file_name().unwrap_or_default().display();
        Err(picolibc::advise(
            &self.build.options,
            &messages,
            Diagnostic::error(format!("{name} failed ({})", output.status)),
        ))
    }
}

impl Tools for External<'_> {
    fn identity(&self) -> String {
        file_identity(&self.compiler)
    }

    fn firmware_root(&self) -> &Path {
        &self.firmware_root
    }

    fn firmware_source(&self, name: &str) -> Result<PathBuf> {
        self.build.firmware.write(&self.firmware_root, |path| path == name)?;
        Ok(self.firmware_root.join(name))
    }

    fn translate(&self, source: &Path, language: Language, flags: &[OsString], object: &Path) -> Result<Product> {
        // The tools' own messages for a missing file are less plain.
        read(source)?;
        let (target, assembly) = (&self.build.target, object.with_extension("s"));
        // The assembly that comes of C has its own debug information. Inline assembly may still `.include`.
        let is_for_assembler = |index: &usize| {
            let begins = |start: &str| flags[*index].to_string_lossy().starts_with(start);
            ["-I", "-Wa,", "-mno-relax"].into_iter().any(begins)
                || *index > 0 && flags[index - 1] == "-I"
                || language != Language::C && flags[*index] == "-g"
        };
        let assembler_flags: Vec<_> = (0..flags.len()).filter(is_for_assembler).map(|it| flags[it].clone()).collect();
        let is_extended = target.has_custom_instructions();
        let (input, mode) = match language {
            Language::C => {
                // Or Clang would read inline assembly itself, and refuse the mnemonics. Its driver drops
                // `-fno-integrated-as` for bare metal.
                let passes_on = is_extended && self.build.options.toolchain == Toolchain::Clang;
                let mode = if passes_on { &["-xc", "-S", "-Xclang", "-no-integrated-as"][..] } else { &["-xc", "-S"] };
                self.run_compiler(mode, source, flags, &assembly)?;
                self.mark_main(source, flags, &assembly)?;
                (&*assembly, "-xassembler")
            }
            Language::AssemblyWithDirectives if is_extended => {
                self.run_compiler(&["-xassembler-with-cpp", "-E"], source, flags, &assembly)?;
                (&*assembly, "-xassembler")
            }
            Language::AssemblyWithDirectives => (source, "-xassembler-with-cpp"),
            Language::Assembly => (source, "-xassembler"),
            Language::Cxx => unreachable!("C++ has a compiler of its own"),
            Language::Ir => return Err(Diagnostic::error("IR needs the built-in toolchain")),
        };
        if is_extended && target.is_named_in(&read(input)?) {
            return Builtin::new(self.build).translate(input, Language::Assembly, &assembler_flags, object);
        }
        self.run_compiler(
            &[mode, "-c"],
            input,
            if language == Language::C { &assembler_flags } else { flags },
            object,
        )?;
        read(object).map(Product::from)
    }

    fn link(&self, link: &LinkCommand) -> Result<Product> {
        let executable = self.scratch.join("a.out");
        let mut command = Command::new(&self.linker);
        command.args(["-m", "elf32lriscv"]).args(&link.words).arg("-o").arg(&executable);
        if self.build.target.has_custom_instructions() {
            let attributes = self.scratch.join("attributes.o");
            write(&attributes, &self.build.target.attributes()?)?;
            command.arg(attributes);
        }
        self.run(command)?;
        read(&executable).map(Product::from)
    }
}

/// `fixed`, and the target's flags for another compiler. Extensions that it does not know are left out, with a warning.
pub fn target_flags(build: &Build, compiler: &Path, fixed: &[&str]) -> Vec<String> {
    let flags = |arch: &Arch| fixed.iter().map(ToString::to_string).chain(build.target.flags_with(arch)).collect();
    // GCC leaves it to its assembler to refuse a name.
    let takes = |arch: &Arch| {
        let mut command = Command::new(compiler);
        command.args::<Vec<String>, _>(flags(arch)).args(["-xc", "-c", "-", "-o", NULL_DEVICE]);
        command.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
    };
    let whole = build.target.standard_arch();
    let mut known = whole.clone();
    known.retain(|name| name.len() == 1 || KNOWN_TO_ALL.contains(&name));
    if known == whole || takes(&whole) {
        return flags(&whole);
    }
    for name in whole.names() {
        let mut more = known.clone();
        more.insert(name, None);
        if more == known || takes(&more) {
            known = more;
        } else {
            let program = compiler.file_name().unwrap_or_default().display();
            let message = format!("{program} does not know the extension `{name}`, and compiles without it");
            (build.observer)(Event::Warning(&Diagnostic::warning(message)));
        }
    }
    flags(&known)
}

/// Pairs of a compiler and its linker, the most likely first.
fn program_names(is_clang: bool) -> Vec<(String, String)> {
    if !is_clang {
        return GNU_PREFIXES.iter().map(|prefix| (format!("{prefix}gcc"), format!("{prefix}ld"))).collect();
    }
    let suffixes = [String::new()].into_iter().chain(LLVM_VERSIONS.rev().map(|version| format!("-{version}")));
    suffixes.map(|suffix| (format!("clang{suffix}"), format!("ld.lld{suffix}"))).collect()
}

/// Links to tickrv may have these names, and are passed over.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    let tickrv = env::current_exe().unwrap_or_default();
    let is_other = |program: &PathBuf| program.is_file() && !same_file::is_same_file(program, &tickrv).unwrap_or(false);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&name)).find(is_other)
}
