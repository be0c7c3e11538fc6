//! tickrv's own compiler, assembler and linker, called in this process.

mod options;
mod settings;
pub mod whole_program;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use tickrv_as::Source;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_extension::Spelling;
use tickrv_ir::{Definition, Inlining, Module};

use crate::firmware::FIRMWARE_ROOT;
use crate::link_command::LinkCommand;
use crate::tools::{Tools, command_line, file_identity, write};
use crate::{Build, Dependency, Event, Language, Product, Stage, extensions, main_marker, picolibc};
use settings::Settings;

/// The compiler's options, as `--help` shows them.
pub fn help() -> String {
    options::OPTIONS.help()
}

pub fn check_flags(flags: &[OsString]) -> Result<()> {
    options::OPTIONS.parse(&mut settings::Flags::default(), flags)
}

/// Whether the compiler takes `flag`, or knows it well enough to refuse it.
pub fn knows(flag: &str) -> bool {
    !check_flags(&[flag.into()]).is_err_and(|error| error.message.contains("is not an option"))
}

pub struct Builtin<'a> {
    build: &'a Build<'a>,
}

impl<'a> Builtin<'a> {
    pub fn new(build: &'a Build) -> Self {
        Self { build }
    }

    /// Where `#include` looks: only for names in quotes, and for all.
    pub fn header_folders(&self, flags: &[OsString]) -> Result<[Vec<PathBuf>; 2]> {
        let front = Settings::new(&self.build.target, flags)?.front;
        Ok([front.quote_directories, [front.include_directories, front.system_directories].concat()])
    }

    /// `assembly_file` is where to leave the assembly that comes of C.
    pub fn translate_to(
        &self,
        stage: Stage,
        path: &Path,
        language: Language,
        flags: &[OsString],
        assembly_file: Option<&Path>,
    ) -> Result<Product> {
        self.translate_for(stage, path, language, flags, assembly_file, false)
    }

    /// An object that `is_temporary` goes straight to our own link, so under `-flto` its code is never used.
    fn translate_for(
        &self,
        stage: Stage,
        path: &Path,
        language: Language,
        flags: &[OsString],
        assembly_file: Option<&Path>,
        is_temporary: bool,
    ) -> Result<Product> {
        let read_header = |path: &Path| self.embedded(path).unwrap_or_else(|| tickrv_cc::read_header(path));
        let mut settings = Settings::new(&self.build.target, flags)?;
        settings.front.read_file = &read_header;
        self.warn(&settings.warnings);
        let mut source = match self.embedded(path) {
            Some(Ok(bytes)) => Source { name: path.display().to_string(), bytes },
            _ => Source::read(path)?,
        };
        let advise = |error: Diagnostic| picolibc::advise(&self.build.options, &error.message.clone(), error);
        let mut dependencies: Vec<Dependency> = self.build.target.descriptions().collect();
        if language == Language::Ir || language == Language::C && stage > Stage::Preprocess {
            let mut module = if language == Language::Ir {
                tickrv_ir::parse(&source.name, &String::from_utf8_lossy(&source.bytes))?
            } else {
                let output =
                    tickrv_cc::compile(source.name.as_ref(), &source.bytes, &settings.front).map_err(advise)?;
                prepared(self.take(output, &mut dependencies), &settings)
            };
            if stage <= Stage::Lower {
                let bytes = if stage == Stage::Check { Vec::new() } else { module.to_string().into_bytes() };
                return Ok(Product { bytes, dependencies, ..Product::default() });
            }
            let carried =
                (settings.whole_program && stage == Stage::Assemble).then(|| whole_program::carry(&module, &settings));
            let marker = (stage == Stage::Assemble && main_marker::applies_to(&module)).then(main_marker::assembly);
            if is_temporary && carried.is_some() && tickrv_ir::outline(&mut module) {
                settings.back.level = tickrv_ir::Level::O0;
            }
            let assembly = generate(module, &settings).map_err(|error| error.in_file(&source.name))?;
            assembly_file.map(|file| write(file, assembly.as_bytes())).transpose()?;
            source = Source { name: format!("{} (as assembly)", source.name), bytes: assembly.into_bytes() };
            source.bytes.extend([carried, marker].into_iter().flatten().flat_map(String::into_bytes));
        } else {
            settings.assembler.options.debug |= settings.front.debug;
            if language != Language::Assembly {
                if language == Language::AssemblyWithDirectives {
                    settings.front.language = tickrv_cc::Language::Assembly;
                }
                let output =
                    tickrv_cc::preprocess(source.name.as_ref(), &source.bytes, &settings.front).map_err(advise)?;
                source.bytes = self.take(output, &mut dependencies);
            }
        }
        match stage {
            Stage::Check => Ok(Product { dependencies, ..Product::default() }),
            Stage::Preprocess | Stage::Lower | Stage::Compile => {
                Ok(Product { bytes: source.bytes, dependencies, ..Product::default() })
            }
            Stage::Assemble => self.assemble(source, &settings, dependencies),
        }
    }

    fn assemble(&self, source: Source, settings: &Settings, mut dependencies: Vec<Dependency>) -> Result<Product> {
        let object = settings.assembler.assemble(&self.build.target.isa, vec![source])?;
        if !settings.front.warnings.silent {
            self.warn(&object.warnings);
        }
        (self.build.observer)(Event::Printed(&object.printed));
        dependencies.extend(object.files_read.into_iter().map(|path| Dependency { path, is_system: false }));
        let listing = settings.assembler.listing_file.clone().map(|path| (path, object.listing));
        Ok(Product { bytes: object.bytes, dependencies, listing, ..Product::default() })
    }

    /// `None` for a path outside the runtime.
    fn embedded(&self, path: &Path) -> Option<io::Result<Vec<u8>>> {
        let mut parts = Vec::new();
        for part in path.strip_prefix(FIRMWARE_ROOT).ok()? {
            match part.to_str()? {
                ".." => _ = parts.pop(),
                part => parts.push(part),
            }
        }
        if parts == [extensions::HEADER] {
            return Some(Ok(tickrv_extension::c_header(&self.build.target.isa, Spelling::Mnemonic).into_bytes()));
        }
        Some(self.build.firmware.get(&parts.join("/")).map(Vec::from).ok_or(io::ErrorKind::NotFound.into()))
    }

    fn take<T>(&self, output: tickrv_cc::Output<T>, dependencies: &mut Vec<Dependency>) -> T {
        self.warn(&output.warnings);
        dependencies.extend(output.dependencies.into_iter().filter(|it| !it.path.starts_with(FIRMWARE_ROOT)));
        output.product
    }

    fn warn(&self, warnings: &[Diagnostic]) {
        warnings.iter().for_each(|warning| (self.build.observer)(Event::Warning(warning)));
    }

    /// Shows a step as the command that does the same.
    fn announce<'w>(&self, tool: &'w str, words: impl Iterator<Item = &'w OsStr>) {
        (self.build.observer)(Event::Step(&command_line(["tickrv".as_ref(), tool.as_ref()].into_iter().chain(words))));
    }
}

/// Applies the flags that act on the front end's output.
fn prepared(mut module: Module, settings: &Settings) -> Module {
    if !settings.inlines {
        for symbol in module.symbols.values_mut() {
            if let Definition::Function(function) = &mut symbol.definition
                && function.attributes.inlining != Inlining::Always
            {
                function.attributes.inlining = Inlining::Never;
            }
        }
    }
    if let Some(unit) = &mut module.debug {
        // The runtime's objects are cached, and so must not name the folder of whichever build came first.
        if !module.files.first().is_some_and(|file| file.starts_with(FIRMWARE_ROOT)) {
            unit.directory = std::env::current_dir().unwrap_or_default().display().to_string();
        }
        for path in module.files.iter_mut().chain([&mut unit.directory]) {
            let renamed = |(old, new): &(String, String)| Some(format!("{new}{}", path.strip_prefix(old)?));
            if let Some(renamed) = settings.renamed_folders.iter().rev().find_map(renamed) {
                *path = renamed;
            }
        }
    }
    module
}

fn generate(mut module: Module, settings: &Settings) -> Result<String> {
    tickrv_ir::optimise(&mut module, &settings.back.ir());
    tickrv_codegen::generate(module, &settings.back)
}

impl Tools for Builtin<'_> {
    fn identity(&self) -> String {
        format!("{} {}", env!("CARGO_PKG_VERSION"), file_identity(&std::env::current_exe().unwrap_or_default()))
    }

    fn firmware_root(&self) -> &Path {
        FIRMWARE_ROOT.as_ref()
    }

    fn firmware_source(&self, name: &str) -> Result<PathBuf> {
        Ok(self.firmware_root().join(name))
    }

    fn translate(&self, source: &Path, language: Language, flags: &[OsString], object: &Path) -> Result<Product> {
        let target = self.build.target.flags();
        let words = target.iter().map(OsStr::new).chain(flags.iter().map(OsString::as_os_str));
        self.announce("cc", words.chain(["-c".as_ref(), source.as_ref(), "-o".as_ref(), object.as_ref()]));
        let assembly = self.build.options.keep.as_ref().map(|_| object.with_extension("s"));
        self.translate_for(Stage::Assemble, source, language, flags, assembly.as_deref(), assembly.is_none())
    }

    fn link(&self, command: &LinkCommand) -> Result<Product> {
        self.announce("ld", command.words.iter().map(OsString::as_os_str));
        let invocation = command.invocation()?;
        (self.build.observer)(Event::Printed(invocation.answers.as_bytes()));
        let linked = tickrv_ld::link(&invocation.options)?;
        self.warn(&linked.warnings);
        let (map, printed) = invocation.reports(&linked);
        (self.build.observer)(Event::Printed(printed.as_bytes()));
        let dependencies = linked.files_read.into_iter().map(|path| Dependency { path, is_system: true }).collect();
        let map = invocation.map_file.map(|path| (path, map));
        Ok(Product { bytes: linked.elf, dependencies, map, link_rule: invocation.rule, listing: None })
    }
}
