//! Turns sources into objects: the program's with the user's flags, and the runtime's through the cache.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::cache::Entry;
use crate::picolibc::Picolibc;
use crate::scratch::Scratch;
use crate::tools::{Tools, as_operand, read, write};
use crate::{Build, Dependency, Event, Input, Language, Product, Toolchain, extensions};

/// The runtime defines `memcpy` and its kind, so the compiler must not turn their loops into calls of them.
const RUNTIME_FLAGS: [&str; 7] = [
    "-std=gnu17",
    "-O2",
    "-ffreestanding",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-ffunction-sections",
    "-fdata-sections",
];

/// Stands for the folder of intermediate files that are only in memory.
const IN_MEMORY: &str = "<build>";

pub struct Object {
    /// Which input it stands for, if any.
    pub input: Option<usize>,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub dependencies: Vec<Dependency>,
    pub listing: Option<(PathBuf, String)>,
}

impl Object {
    pub fn new(input: Option<usize>, path: PathBuf, product: Product) -> Self {
        let Product { bytes, dependencies, listing, .. } = product;
        Self { input, path, bytes, dependencies, listing }
    }

    /// As the linker gives it.
    pub fn name(&self) -> String {
        as_operand(&self.path).display().to_string()
    }
}

pub struct ObjectBuilder<'a> {
    build: &'a Build<'a>,
    tools: &'a dyn Tools,
    /// Holds what the build makes, if that must be on the disk.
    folder: Option<PathBuf>,
    machine_macros: Vec<String>,
    picolibc: Option<&'a Picolibc>,
    /// What every object of the runtime depends on.
    key: (u64, String, String),
}

impl<'a> ObjectBuilder<'a> {
    pub fn new(
        build: &'a Build,
        tools: &'a dyn Tools,
        scratch: &Scratch,
        machine_macros: Vec<String>,
        picolibc: Option<&'a Picolibc>,
    ) -> Result<Self> {
        let has_cxx = build.inputs.iter().any(|input| matches!(input, Input::Source(_, Language::Cxx)));
        let needs_files = build.options.toolchain != Toolchain::Builtin || has_cxx || has_generated_files(build);
        let parent = match &build.options.keep {
            None if needs_files => Some(scratch.path()?),
            kept => kept.as_deref(),
        };
        let folder = parent.map(|parent| parent.join("objects"));
        if let Some(folder) = &folder {
            fs::create_dir_all(folder).map_err(|cause| Diagnostic::io("write", folder, &cause))?;
        }
        let key = (build.firmware.fingerprint(), tools.identity(), build.target.identity());
        let builder = Self { build, tools, folder, machine_macros, picolibc, key };
        for input in &build.inputs {
            if let Input::Generated { name, bytes } = input {
                write(&builder.path(name), bytes)?;
            }
        }
        Ok(builder)
    }

    /// Of an intermediate file.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.as_deref().unwrap_or(IN_MEMORY.as_ref()).join(name)
    }

    pub fn store(&self, input: Option<usize>, path: PathBuf, product: Product) -> Result<Object> {
        if self.folder.is_some() {
            write(&path, &product.bytes)?;
        }
        Ok(Object::new(input, path, product))
    }

    /// `None` for an input that is not linked as an object.
    pub fn input(&self, index: usize, input: &Input) -> Result<Option<Object>> {
        let object = match input {
            Input::Source(path, language) => self.source(index, path, *language)?,
            Input::Generated { name, .. } if let Some(language) = Language::of(name.as_ref()) => {
                self.source(index, &self.path(name), language)?
            }
            Input::Firmware(name) => {
                Object { input: Some(index), ..self.firmware(name, &self.build.options.compile_flags)? }
            }
            Input::Linkable(path) if !is_archive(path) => {
                Object::new(Some(index), path.clone(), read_linkable(self.build, path)?.into())
            }
            _ => return Ok(None),
        };
        Ok(Some(object))
    }

    fn source(&self, index: usize, path: &Path, language: Language) -> Result<Object> {
        let mut own_flags = self.build.options.compile_flags.clone();
        if has_generated_files(self.build) {
            own_flags.extend(["-I".into(), self.path("").into()]);
        }
        // Sources in different folders may share a name.
        let object = self.path(&format!("{index}-{}.o", path.file_stem().unwrap_or_default().display()));
        if language == Language::Cxx {
            return self.build.compile_cxx(path, &object).map(|product| Object::new(Some(index), object, product));
        }
        let flags = flags(self.build, self.tools, self.picolibc, &own_flags);
        let product = self.tools.translate(path, language, &flags, &object)?;
        self.store(Some(index), object, product)
    }

    pub fn runtime(&self, name: &str) -> Result<Object> {
        let mut flags: Vec<OsString> = RUNTIME_FLAGS.map(OsString::from).into();
        flags.extend(target_flags(self.build));
        // The rest of the runtime is the same on every machine, and is cached once for all of them.
        if name.starts_with("start/") {
            flags.extend(self.machine_macros.iter().map(OsString::from));
        }
        self.firmware(name, &flags)
    }

    fn firmware(&self, name: &str, own_flags: &[OsString]) -> Result<Object> {
        let Build { options, observer, .. } = self.build;
        let object = self.path(&name.replace('/', "-")).with_extension("o");
        let key = (&self.key, self.picolibc.map(|it| &it.headers), name, own_flags);
        let entry = options.cache.as_ref().map(|cache| Entry::new(cache, key));
        // Whoever keeps the intermediate files wants the assembly too.
        if let Some(bytes) = entry.as_ref().filter(|_| options.keep.is_none()).and_then(Entry::read) {
            observer(Event::Step(&format!("# {name} is in the cache")));
            return self.store(None, object, bytes.into());
        }
        let language = Language::of(name.as_ref()).expect("the runtime is C and assembly");
        let flags: Vec<_> = own_flags.iter().cloned().chain(standard_headers(self.tools, self.picolibc)).collect();
        let product = self.tools.translate(&self.tools.firmware_source(name)?, language, &flags, &object)?;
        entry.inspect(|entry| entry.write(&product.bytes));
        self.store(None, object, product)
    }
}

/// The user's flags that say what the core lacks, which holds for the runtime too.
pub fn target_flags(build: &Build) -> Vec<OsString> {
    let is_chosen = |flag: &&OsString| ["-mdiv", "-mno-div", "-mfdiv", "-mno-fdiv"].iter().any(|it| flag == it);
    build.options.compile_flags.iter().filter(is_chosen).cloned().collect()
}

fn has_generated_files(build: &Build) -> bool {
    build.inputs.iter().any(|input| matches!(input, Input::Generated { .. }))
}

/// All that a compiler is told.
pub fn flags(build: &Build, tools: &dyn Tools, picolibc: Option<&Picolibc>, own_flags: &[OsString]) -> Vec<OsString> {
    let headers = standard_headers(tools, picolibc).filter(|_| !build.options.no_standard_headers);
    let builtins = build.target.has_custom_instructions().then(|| tools.firmware_root().join(extensions::HEADER));
    let builtins = builtins.into_iter().flat_map(|header| ["-include".into(), header.into()]);
    builtins.chain(own_flags.iter().cloned()).chain(headers).collect()
}

fn standard_headers(tools: &dyn Tools, picolibc: Option<&Picolibc>) -> impl Iterator<Item = OsString> {
    let root = tools.firmware_root();
    let libc = picolibc.map_or_else(|| root.join("libc/include"), |picolibc| picolibc.headers.clone());
    [libc, root.join("include")].into_iter().flat_map(|folder| ["-isystem".into(), folder.into()])
}

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "a" || extension == "lib")
}

/// An object may have any name. Linker scripts may stand among the inputs too, and so may raw data after `-b binary`.
fn read_linkable(build: &Build, path: &Path) -> Result<Vec<u8>> {
    let bytes = read(path)?;
    let is_known = path.extension().is_some_and(|extension| ["o", "ld", "lds", "x"].iter().any(|it| extension == *it));
    let is_format =
        |input: &Input| matches!(input, Input::LinkFlag(flag) if flag.as_encoded_bytes().ends_with(b"binary"));
    if bytes.starts_with(&elf::abi::ELFMAGIC) || is_known || build.inputs.iter().any(is_format) {
        return Ok(bytes);
    }
    let error = Diagnostic::error("cannot tell what to do with this file").in_file(path.display().to_string());
    Err(error.with_note("inputs are C (.c), assembly (.S, .s), objects (.o) and archives (.a)"))
}
