//! One build, from its inputs to its ELF file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::builtin::Builtin;
use crate::external::External;
use crate::layout::Layout;
use crate::linkage::{Archives, Linkage, check_data_is_copied, stored_end};
use crate::objects::{Object, Workshop, is_archive};
use crate::picolibc::Picolibc;
use crate::tools::{Tools, as_operand, read};
use crate::{Build, Input, Language, Libc, Product, Toolchain, all, main_marker};

/// What GCC users name out of habit, and the runtime provides.
const RUNTIME_LIBRARIES: [&str; 7] = ["c", "m", "gcc", "g", "nosys", "c_nano", "g_nano"];
const START: &str = "_start";
/// Defining it makes the start-up code fetch the command line.
const ARGUMENTS: &str = "__call_main_with_arguments";
/// The one group that ends the link searches every archive again, and groups do not nest.
const GROUP_FLAGS: [&str; 6] = ["--start-group", "--end-group", "-start-group", "-end-group", "-(", "-)"];

struct Session<'a> {
    build: &'a Build<'a>,
    tools: &'a dyn Tools,
    workshop: Workshop<'a>,
    layout: Layout<'a>,
    picolibc: Option<&'a Picolibc>,
    /// The user's, by their places among the inputs.
    archives: BTreeMap<usize, PathBuf>,
}

pub fn run(build: &Build) -> Result<Product> {
    let picolibc = build.picolibc()?;
    let archives = find_archives(build, picolibc.as_ref())?;
    let layout = Layout::new(build.board)?;
    let scratch = tempfile::Builder::new().prefix("tickrv-").tempdir();
    let scratch = scratch.map_err(|cause| Diagnostic::io("write", &std::env::temp_dir(), &cause))?;
    let tools: Box<dyn Tools> = match build.options.toolchain {
        Toolchain::Builtin => Box::new(Builtin::new(build)),
        _ => Box::new(External::find(build, scratch.path())?),
    };
    let workshop =
        Workshop::new(build, &*tools, scratch.path(), layout.macros(build.options.has_debugger), picolibc.as_ref())?;
    Session { build, tools: &*tools, workshop, layout, picolibc: picolibc.as_ref(), archives }.run()
}

impl Session<'_> {
    fn run(&self) -> Result<Product> {
        let Build { inputs, options, .. } = self.build;
        let objects = inputs.par_iter().enumerate().map(|(index, input)| self.workshop.input(index, input));
        let mut objects: Vec<Object> = all(objects.collect::<Vec<_>>())?.into_iter().flatten().collect();
        let mut dependencies: Vec<_> = objects.iter().flat_map(|object| object.dependencies.clone()).collect();
        let archives = read_archives(self.archives.values())?;
        self.tools.optimise_together(&mut objects, &self.workshop.folder, &self.may_be_named_elsewhere(&archives))?;
        let picolibc_start = self.picolibc.and_then(|picolibc| picolibc.start_up.as_ref());
        if let Some(path) = picolibc_start.filter(|_| !options.no_start_up) {
            objects.insert(0, Object::new(None, path.clone(), Product { bytes: read(path)?, ..Product::default() }));
        }

        let mut linkage = Linkage::default();
        objects.iter().for_each(|object| linkage.add(&object.symbols));
        let has_our_start = self.ask_for_start_up(&objects, &mut linkage);
        self.follow_link_flags(&mut linkage, &archives);
        let mut runtime = self.runtime_objects(&mut linkage, &archives)?;

        // Whichever object starts the program goes first, at the reset address.
        let is_start = |object: &mut Object| object.symbols.defined.iter().any(|name| name == START);
        let has_machine_script = !options.no_machine_script && options.picolibc_specs.is_none();
        let mut arguments = if has_machine_script { self.machine_script(&objects, &linkage)? } else { Vec::new() };
        let mut first: Vec<Object> = runtime.extract_if(.., is_start).collect();
        first.extend(objects.extract_if(.., |it| it.input.is_none() || has_machine_script && is_start(it)));
        arguments.extend(self.link_arguments(&first, &objects, &runtime));

        let mut product = self.tools.link(&arguments).map_err(|error| self.explain_missing(&linkage, error))?;
        if has_machine_script {
            self.layout.check_fit(stored_end(&product.bytes))?;
        }
        if has_our_start {
            check_data_is_copied(&product.bytes)?;
        }
        product.dependencies.append(&mut dependencies);
        Ok(product)
    }

    fn link_flags(&self) -> impl Iterator<Item = &str> {
        self.build.inputs.iter().filter_map(|input| match input {
            Input::LinkFlag(flag) => flag.to_str(),
            _ => None,
        })
    }

    /// Whether an archive, the runtime, a link flag or a script might refer to a function.
    fn may_be_named_elsewhere<'s>(&'s self, archives: &'s Archives) -> impl Fn(&str) -> bool + 's {
        let scripts = std::cell::LazyCell::new(|| {
            let names = self.link_flags().flat_map(|flag| [flag, flag.trim_start_matches("-T")]);
            let names = names.map(|name| name.trim_start_matches("--script="));
            let folders = || [PathBuf::new()].into_iter().chain(self.build.options.library_folders.iter().cloned());
            let texts = names.flat_map(|name| folders().filter_map(move |folder| fs::read(folder.join(name)).ok()));
            String::from_utf8_lossy(&texts.flatten().collect::<Vec<u8>>()).into_owned()
        });
        let exports = std::cell::LazyCell::new(|| self.build.firmware.exports(&["start", "support", "libc"]));
        move |name| {
            // picolibc calls such functions as `write`, and a script may include another.
            self.picolibc.is_some()
                || scripts.contains("INCLUDE")
                || name == "main"
                || name.starts_with('_')
                || exports.source_of(name).is_some()
                || archives.mentions(name)
                || scripts.contains(name)
                || self.link_flags().any(|flag| flag.contains(name))
        }
    }

    /// Whether the program gets our start-up code.
    fn ask_for_start_up(&self, objects: &[Object], linkage: &mut Linkage) -> bool {
        // Assembly with no `main` for the start-up code to call starts at its first instruction.
        let is_assembly = |input: &Input| match input {
            Input::Source(_, language) => ![Language::C, Language::Ir].contains(language),
            other => matches!(other, Input::LinkFlag(_)),
        };
        let is_bare = self.build.inputs.iter().all(is_assembly) && !linkage.defines("main");
        if self.build.options.no_start_up || is_bare || linkage.defines(START) {
            return false;
        }
        linkage.need(START);
        let main = objects.iter().find(|object| object.symbols.defined.iter().any(|name| name == "main"));
        if !main.is_some_and(|object| main_marker::is_in(&object.bytes)) {
            linkage.need(ARGUMENTS);
        }
        true
    }

    /// Takes in the symbols that link flags bring into the link.
    fn follow_link_flags(&self, linkage: &mut Linkage, archives: &Archives) {
        let mut previous = "";
        for flag in self.link_flags() {
            let (name, value) = flag.split_once('=').unwrap_or((previous, flag));
            match name {
                "-u" | "--undefined" | "--require-defined" | "-e" | "--entry" => linkage.want(value),
                _ if flag.ends_with("-whole-archive") && !flag.ends_with("-no-whole-archive") => {
                    linkage.want_all_that_members_need(archives);
                }
                // As in `--defsym=putchar=puts`.
                _ => flag.rsplit_once('=').into_iter().for_each(|(_, last)| linkage.want(last)),
            }
            previous = flag;
        }
    }

    /// Builds the runtime's files that define what is undefined, then those that these need, and so on.
    fn runtime_objects(&self, linkage: &mut Linkage, user_archives: &Archives) -> Result<Vec<Object>> {
        let options = &self.build.options;
        let exports = self.build.firmware.exports(match options.libc {
            _ if options.no_libc => &["start", "support", "libc/memory.c"],
            Libc::Builtin => &["start", "support", "libc"],
            Libc::Picolibc if options.picolibc_specs.is_some() => &["support"],
            Libc::Picolibc => &["start", "support", "picolibc"],
        });
        let libc_archives = read_archives(self.libc_archives())?;
        let mut built = BTreeSet::new();
        let mut objects = Vec::new();
        loop {
            while linkage.search(user_archives, |_| false)
                || linkage.search(&libc_archives, |it| exports.source_of(it).is_some())
            {}
            let sources = linkage.sought().filter_map(|name| exports.source_of(name));
            let sources: Vec<&str> = sources.filter(|source| built.insert(*source)).collect();
            if sources.is_empty() {
                return Ok(objects);
            }
            for object in all(sources.par_iter().map(|source| self.workshop.runtime(source)).collect::<Vec<_>>())? {
                linkage.add(&object.symbols);
                objects.push(object);
            }
        }
    }

    fn libc_archives(&self) -> &[PathBuf] {
        self.picolibc.filter(|_| !self.build.options.no_libc).map_or(&[], |picolibc| &picolibc.archives)
    }

    /// Writes the script that follows from the machine file, and returns the flags that go with it.
    fn machine_script(&self, objects: &[Object], linkage: &Linkage) -> Result<Vec<OsString>> {
        // Unused parts of the runtime go. The program's own stay, to be read from memory after a run.
        let mut flags = vec!["--gc-sections".into()];
        if !linkage.defines(START) {
            flags.push(format!("--entry={:#x}", self.layout.code_start()).into());
        }
        let collects_own = self.link_flags().any(|flag| flag.trim_start_matches('-') == "gc-sections");
        let roots = objects.iter().filter(|_| !collects_own).flat_map(|object| &object.symbols.defined);
        let script = self.layout.linker_script(self.build.firmware.text("start/sections.ld"), roots);
        flags.extend(["-T".into(), self.workshop.write("machine.ld", script.as_bytes())?.into()]);
        Ok(flags)
    }

    fn link_arguments(&self, first: &[Object], objects: &[Object], runtime: &[Object]) -> Vec<OsString> {
        let Build { inputs, options, .. } = self.build;
        let operand = |path: &PathBuf| as_operand(path).into_os_string();
        let mut arguments: Vec<OsString> =
            options.library_folders.iter().flat_map(|folder| ["-L".into(), folder.into()]).collect();
        arguments.extend(first.iter().map(|object| operand(&object.path)));
        let objects: BTreeMap<_, _> = objects.iter().map(|object| (object.input, &object.path)).collect();
        arguments.extend(inputs.iter().enumerate().filter_map(|(index, input)| match input {
            Input::LinkFlag(flag) => Some(flag.clone()).filter(|flag| !GROUP_FLAGS.iter().any(|it| flag == it)),
            _ => objects.get(&Some(index)).copied().or(self.archives.get(&index)).map(operand),
        }));
        // After the user's `--defsym`s, which picolibc's script reads.
        arguments.extend(self.picolibc.into_iter().flat_map(|picolibc| picolibc.link_flags.iter().cloned()));
        // The user's archives come before the runtime, whose symbols are weak, and picolibc's after it.
        let libraries = self.archives.values().chain(runtime.iter().map(|it| &it.path)).chain(self.libc_archives());
        arguments.extend(["--no-whole-archive", "--start-group"].map(OsString::from));
        arguments.extend(libraries.map(operand).chain(["--end-group".into()]));
        arguments
    }

    /// Names that start with `_` are the linker script's to define.
    fn explain_missing(&self, linkage: &Linkage, error: Diagnostic) -> Diagnostic {
        let options = &self.build.options;
        let missing = linkage.undefined().filter(|name| !name.starts_with('_') && *name != "main");
        let missing: Vec<String> = missing.take(5).map(|name| format!("`{name}`")).collect();
        if missing.is_empty() || options.libc != Libc::Builtin || options.no_libc {
            return error;
        }
        error.with_note(format!(
            "neither the program nor tickrv's small C library defines {}; `--libc picolibc` links a full C library",
            missing.join(", ")
        ))
    }
}

fn read_archives<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Archives> {
    let mut archives = Archives::default();
    for path in paths {
        archives.add(&read(path)?);
    }
    Ok(archives)
}

fn find_archives(build: &Build, picolibc: Option<&Picolibc>) -> Result<BTreeMap<usize, PathBuf>> {
    let mut archives = BTreeMap::new();
    for (index, input) in build.inputs.iter().enumerate() {
        let path = match input {
            Input::Linkable(path) if is_archive(path) => path.clone(),
            Input::Library(name) => {
                let is_ours = RUNTIME_LIBRARIES.contains(&name.as_str());
                let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), String::from);
                let folders = build.options.library_folders.iter();
                let folders = folders.chain(picolibc.filter(|_| !is_ours).map(|picolibc| &picolibc.libraries));
                match folders.map(|folder| folder.join(&file)).find(|path| path.is_file()) {
                    Some(path) => path,
                    None if is_ours => continue,
                    None => return Err(Diagnostic::error(format!("found no {file} in the folders that `-L` names"))),
                }
            }
            _ => continue,
        };
        archives.insert(index, path);
    }
    Ok(archives)
}
