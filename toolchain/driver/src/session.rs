//! One build, from its inputs to its ELF file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::external::{External, as_operand};
use crate::layout::Layout;
use crate::linkage::{Archives, Linkage, check_data_is_copied, stored_end};
use crate::objects::{Object, Workshop, read};
use crate::tools::Tools;
use crate::{Build, Input, Libc, picolibc};

/// What GCC users name out of habit, and the runtime provides.
const RUNTIME_LIBRARIES: [&str; 4] = ["c", "m", "gcc", "g"];
const START: &str = "_start";
/// Defining it makes the start-up code fetch the command line.
const ARGUMENTS: &str = "__fetch_arguments";

pub fn run(build: &Build) -> Result<Vec<u8>> {
    let options = &build.options;
    let archives = find_archives(build)?;
    let layout = Layout::new(build.board)?;
    let tools = External::find(options.toolchain, build.observer)?;
    let picolibc = (options.libc == Libc::Picolibc).then(|| picolibc::find(&build.target)).transpose()?;
    let scratch = tempfile::Builder::new().prefix("tickrv-").tempdir();
    let scratch = scratch.map_err(|cause| Diagnostic::io("write", &std::env::temp_dir(), &cause))?;
    let headers = picolibc.as_ref().map(|picolibc| picolibc.headers.as_path());
    let workshop = Workshop::new(build, &tools, scratch.path(), layout.macros(), headers)?;

    let objects = all(build.inputs.par_iter().enumerate().map(|(index, input)| workshop.input(index, input)))?;
    let mut objects: Vec<Object> = objects.into_iter().flatten().collect();
    let mut linkage = Linkage::default();
    objects.iter().for_each(|object| linkage.add(&object.symbols));
    // Assembly with no `main` for the start-up code to call starts at its first instruction.
    let is_assembly = |input: &Input| matches!(input, Input::File(path) if has_extension(path, &["S", "s"]));
    let is_bare = build.inputs.iter().all(is_assembly) && !linkage.defines("main");
    let has_our_start = !options.no_start_up && !is_bare && !linkage.defines(START);
    if has_our_start {
        linkage.need(START);
        if main_takes_arguments(build) {
            linkage.need(ARGUMENTS);
        }
    }
    let libc_archives = picolibc.as_ref().map_or(&[][..], |picolibc| &picolibc.archives);
    let mut runtime = runtime_objects(build, &workshop, &mut linkage, &archives, libc_archives)?;
    // Whichever object starts the program goes first, at the reset address.
    let is_start = |object: &Object| object.symbols.defined.iter().any(|name| name == START);
    objects.sort_by_key(|object| !is_start(object));
    let start: Vec<Object> = runtime.extract_if(.., |object| is_start(object)).collect();

    let mut arguments: Vec<OsString> = Vec::new();
    let script = match &options.linker_script {
        Some(script) => script.clone(),
        None => {
            // Unused parts of the runtime go. The program's own stay, to be read from memory after a run.
            arguments.push("--gc-sections".into());
            if !linkage.defines(START) {
                arguments.push(format!("--entry={:#x}", layout.code_start()).into());
            }
            let collects_own = options.link_flags.iter().any(|flag| flag == "--gc-sections");
            let roots = objects.iter().filter(|_| !collects_own).flat_map(|object| &object.symbols.defined);
            let script = layout.linker_script(build.firmware.text("start/sections.ld"), roots);
            workshop.write("machine.ld", script.as_bytes())?
        }
    };
    arguments.extend(options.library_folders.iter().flat_map(|folder| ["-L".into(), folder.into()]));
    arguments.extend(["-T".into(), script.into()]);
    arguments.extend(options.link_flags.iter().cloned());
    arguments.extend(start.iter().chain(&objects).map(|object| as_operand(&object.path).into()));
    // The user's archives come before the runtime, whose symbols are weak, and picolibc's after it.
    let runtime = runtime.iter().map(|object| &object.path);
    let libraries = archives.iter().chain(runtime).chain(libc_archives).map(|path| as_operand(path).into());
    arguments.extend(["--start-group".into()].into_iter().chain(libraries).chain(["--end-group".into()]));

    let executable = scratch.path().join("a.out");
    tools.link(&arguments, &executable).map_err(|error| explain_missing(build, &linkage, error))?;
    let executable = read(&executable)?;
    if options.linker_script.is_none() {
        layout.check_fit(stored_end(&executable))?;
    }
    if has_our_start {
        check_data_is_copied(&executable)?;
    }
    Ok(executable)
}

/// Builds the runtime's files that define what is undefined, then those that these need, and so on.
fn runtime_objects(
    build: &Build,
    workshop: &Workshop,
    linkage: &mut Linkage,
    user_archives: &[PathBuf],
    libc_archives: &[PathBuf],
) -> Result<Vec<Object>> {
    let exports = build.firmware.exports(match build.options.libc {
        Libc::Builtin => &["start", "support", "libc"],
        Libc::Picolibc => &["start", "support", "picolibc"],
        Libc::None => &["start", "support"],
    });
    let (user_archives, libc_archives) = (read_archives(user_archives)?, read_archives(libc_archives)?);
    let mut built = BTreeSet::new();
    let mut objects = Vec::new();
    loop {
        while linkage.search(&user_archives, |_| false)
            || linkage.search(&libc_archives, |it| exports.source_of(it).is_some())
        {}
        let sources = linkage.undefined().filter_map(|name| exports.source_of(name));
        let sources: Vec<&str> = sources.filter(|source| built.insert(*source)).collect();
        if sources.is_empty() {
            return Ok(objects);
        }
        for object in all(sources.par_iter().map(|source| workshop.runtime(source)))? {
            linkage.add(&object.symbols);
            objects.push(object);
        }
    }
}

/// Every step runs, so that one build reports the errors of all its files, and in their order.
fn all<T: Send>(steps: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    steps.collect::<Vec<_>>().into_iter().collect()
}

fn read_archives(paths: &[PathBuf]) -> Result<Archives> {
    let mut archives = Archives::default();
    for path in paths {
        archives.add(&read(path)?);
    }
    Ok(archives)
}

fn find_archives(build: &Build) -> Result<Vec<PathBuf>> {
    let mut archives = Vec::new();
    for input in &build.inputs {
        match input {
            Input::File(path) if has_extension(path, &["a"]) => archives.push(path.clone()),
            Input::Library(name) => {
                let file = format!("lib{name}.a");
                match build.options.library_folders.iter().map(|folder| folder.join(&file)).find(|it| it.is_file()) {
                    Some(path) => archives.push(path),
                    None if RUNTIME_LIBRARIES.contains(&name.as_str()) => {}
                    None => return Err(Diagnostic::error(format!("found no {file} in the folders that `-L` names"))),
                }
            }
            _ => {}
        }
    }
    Ok(archives)
}

/// Fetching a command line costs a host call and some memory, so only a program that seems to want one gets it.
fn main_takes_arguments(build: &Build) -> bool {
    let mut sources = build.inputs.iter().filter_map(|input| match input {
        Input::File(path) if has_extension(path, &["c"]) => fs::read(path).ok(),
        _ => None,
    });
    sources.any(|source| {
        String::from_utf8_lossy(&source).split("main").skip(1).any(|after| {
            let parameters = after.trim_start().strip_prefix('(').and_then(|rest| rest.split(')').next());
            parameters.is_some_and(|parameters| !["", "void"].contains(&parameters.trim()))
        })
    })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|it| extensions.iter().any(|extension| it == *extension))
}

/// Names that start with `_` are the linker script's to define.
fn explain_missing(build: &Build, linkage: &Linkage, error: Diagnostic) -> Diagnostic {
    let missing = linkage.undefined().filter(|name| !name.starts_with('_') && *name != "main");
    let missing: Vec<String> = missing.take(5).map(|name| format!("`{name}`")).collect();
    if missing.is_empty() || build.options.libc != Libc::Builtin {
        return error;
    }
    error.with_note(format!(
        "neither the program nor tickrv's small C library defines {}; `--libc picolibc` links a full C library",
        missing.join(", ")
    ))
}
