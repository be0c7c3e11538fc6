//! Turns sources into objects: the program's with the user's flags, and the runtime's through the cache.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::cache::Entry;
use crate::linkage::Symbols;
use crate::tools::Tools;
use crate::{Build, Event, Input, Libc};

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

pub struct Object {
    pub path: PathBuf,
    pub symbols: Symbols,
}

pub struct Workshop<'a> {
    build: &'a Build<'a>,
    tools: &'a dyn Tools,
    /// Holds the firmware's sources, and goes when the build ends.
    scratch: &'a Path,
    /// Holds what the build makes.
    folder: &'a Path,
    machine_macros: Vec<String>,
    picolibc_headers: Option<&'a Path>,
    fingerprint: u64,
}

impl<'a> Workshop<'a> {
    pub fn new(
        build: &'a Build,
        tools: &'a dyn Tools,
        scratch: &'a Path,
        machine_macros: Vec<String>,
        picolibc_headers: Option<&'a Path>,
    ) -> Result<Self> {
        let folder = build.options.keep.as_deref().unwrap_or(scratch);
        let objects = folder.join("objects");
        fs::create_dir_all(&objects).map_err(|cause| Diagnostic::io("write", folder, &cause))?;
        build.firmware.write(&scratch.join("firmware"), |path| path.ends_with(".h"))?;
        let fingerprint = build.firmware.fingerprint();
        let workshop = Self { build, tools, scratch, folder, machine_macros, picolibc_headers, fingerprint };
        for input in &build.inputs {
            if let Input::Generated { name, bytes } = input {
                workshop.write(name, bytes)?;
            }
        }
        Ok(workshop)
    }

    /// Writes an intermediate file.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.folder.join("objects").join(name);
        fs::write(&path, bytes).map_err(|cause| Diagnostic::io("write", &path, &cause))?;
        Ok(path)
    }

    /// `None` for an input that is not linked as an object.
    pub fn input(&self, index: usize, input: &Input) -> Result<Option<Object>> {
        let flags = &self.build.options.compile_flags;
        let (path, is_generated) = match input {
            Input::File(path) => (path.clone(), false),
            Input::Generated { name, .. } => (self.folder.join("objects").join(name), true),
            Input::Firmware(source) => return self.firmware(source, flags.clone()).map(Some),
            Input::Library(_) => return Ok(None),
        };
        let object = match path.extension().and_then(|extension| extension.to_str()) {
            Some("c" | "S" | "s") => {
                // The tools' own messages for a missing file are less plain.
                read(&path)?;
                // Sources in different folders may share a name.
                let stem = format!("{index}-{}", path.file_stem().unwrap_or_default().display());
                let mut flags = flags.clone();
                if self.build.inputs.iter().any(|input| matches!(input, Input::Generated { .. })) {
                    flags.push(["-I".into(), self.folder.join("objects").into_os_string()].into_iter().collect());
                }
                self.translate(&path, &stem, &flags).map_err(|error| self.point_to_picolibc(&path, error))?
            }
            Some("o") => path,
            Some("a") => return Ok(None),
            _ if is_generated => return Ok(None),
            _ => {
                let error =
                    Diagnostic::error("cannot tell what to do with this file").in_file(path.display().to_string());
                return Err(error.with_note("inputs are C (.c), assembly (.S, .s), objects (.o) and archives (.a)"));
            }
        };
        Ok(Some(Object { symbols: Symbols::of(&read(&object)?), path: object }))
    }

    pub fn runtime(&self, source: &str) -> Result<Object> {
        let mut flags: Vec<OsString> = RUNTIME_FLAGS.map(OsString::from).into();
        // The rest of the runtime is the same on every machine, and is cached once for all of them.
        if source.starts_with("start/") {
            flags.extend(self.machine_macros.iter().map(OsString::from));
        }
        self.firmware(source, flags)
    }

    fn firmware(&self, source: &str, flags: Vec<OsString>) -> Result<Object> {
        let Build { options, target, firmware, observer, .. } = self.build;
        let stem = Path::new(source).with_extension("").display().to_string().replace('/', "-");
        let key = (self.fingerprint, self.tools.identity(), target.flags(), self.picolibc_headers, source, &flags);
        let entry = options.cache.as_ref().map(|cache| Entry::new(cache, key));
        // Whoever keeps the intermediate files wants the assembly too.
        if let Some(bytes) = entry.as_ref().filter(|_| options.keep.is_none()).and_then(Entry::read) {
            observer(Event::Step(&format!("# {source} is in the cache")));
            return Ok(Object { path: self.write(&format!("{stem}.o"), &bytes)?, symbols: Symbols::of(&bytes) });
        }
        let root = self.scratch.join("firmware");
        firmware.write(&root, |path| path == source)?;
        let path = self.translate(&root.join(source), &stem, &flags)?;
        let bytes = read(&path)?;
        entry.inspect(|entry| entry.write(&bytes));
        Ok(Object { path, symbols: Symbols::of(&bytes) })
    }

    fn translate(&self, source: &Path, stem: &str, own_flags: &[OsString]) -> Result<PathBuf> {
        let output = |extension: &str| self.folder.join("objects").join(format!("{stem}.{extension}"));
        let (assembly, object) = (output("s"), output("o"));
        let target = self.build.target.flags().map(OsString::from);
        let flags = [&target[..], own_flags, &self.header_flags()].concat();
        if source.extension().is_some_and(|extension| extension == "c") {
            self.tools.compile(source, &flags, &assembly)?;
            // The assembly has its own debug information. Inline assembly may still `.include` or `.incbin`.
            let is_for_assembler =
                |flag: &&OsString| ["-I", "-Wa,", "-mno-relax"].iter().any(|it| flag.to_string_lossy().starts_with(it));
            let flags: Vec<_> = target.iter().chain(own_flags.iter().filter(is_for_assembler)).cloned().collect();
            self.tools.assemble(&assembly, &flags, &object)?;
        } else {
            self.tools.assemble(source, &flags, &object)?;
        }
        Ok(object)
    }

    fn header_flags(&self) -> Vec<OsString> {
        let firmware = self.scratch.join("firmware");
        let libc = match self.build.options.libc {
            Libc::Builtin => Some(firmware.join("libc/include")),
            Libc::Picolibc | Libc::None => self.picolibc_headers.map(Path::to_owned),
        };
        let folders = libc.into_iter().chain([firmware.join("include")]);
        let mut flags: Vec<OsString> = folders.flat_map(|folder| ["-isystem".into(), folder.into()]).collect();
        // The scratch folder's name must not reach the output, which is the same from run to run.
        flags.push(format!("-ffile-prefix-map={}=tickrv", self.scratch.display()).into());
        flags.extend(["-nostdinc", "-fno-pic", "-ftls-model=local-exec"].map(OsString::from));
        flags
    }

    /// Adds advice to a failure if the source includes a standard header that only a full C library has.
    fn point_to_picolibc(&self, source: &Path, error: Diagnostic) -> Diagnostic {
        let text = String::from_utf8_lossy(&fs::read(source).unwrap_or_default()).into_owned();
        let mut headers = text.lines().filter_map(|line| {
            let directive = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
            directive.trim_start().strip_prefix('<')?.split('>').next()
        });
        let is_ours = |header: &&str| {
            ["include", "libc/include"].iter().any(|it| self.build.firmware.has(&format!("{it}/{header}")))
        };
        match headers.find(|header| !is_ours(header)) {
            Some(header) if self.build.options.libc == Libc::Builtin => error.with_note(format!(
                "tickrv's small C library has no <{header}>; `--libc picolibc` builds with a full C library"
            )),
            _ => error,
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Diagnostic::io("read", path, &cause))
}
