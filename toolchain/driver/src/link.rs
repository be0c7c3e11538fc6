//! One build, from its inputs to its ELF file.
//!
//! The runtime is compiled as it is needed. The built-in linker says which symbols are undefined, the files that
//! export them join the link, and so on until none is left. That holds for other toolchains' links too.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use rayon::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ld::Resolution;

use crate::builtin::{Builtin, whole_program};
use crate::executable::{check_data_is_copied, stored_end};
use crate::external::External;
use crate::firmware::Exports;
use crate::layout::Layout;
use crate::link_command::LinkCommand;
use crate::objects::{Object, ObjectBuilder, is_archive};
use crate::picolibc::Picolibc;
use crate::scratch::Scratch;
use crate::tools::{Tools, as_operand, read};
use crate::{Build, Input, Language, Libc, Product, Toolchain, all, main_marker};

/// What GCC users name out of habit, and the runtime provides.
const RUNTIME_LIBRARIES: [&str; 7] = ["c", "m", "gcc", "g", "nosys", "c_nano", "g_nano"];
const START: &str = "_start";
/// Defining it makes the start-up code fetch the command line.
const ARGUMENTS: &str = "__call_main_with_arguments";
/// When the program defines a symbol, the runtime's file that exports this and then that name is linked too.
const ADAPTER: &str = "__adapter_for";
/// Scripts written for newlib mark only the heap's start. It then ends below the stack, if that is known to lie above.
const HEAP_FROM_END: &str = "\
PROVIDE(__heap_start = DEFINED(end) ? end : _end);
__tickrv_stack = ABSOLUTE(DEFINED(__stack) ? __stack : 0);
__tickrv_heap_room = (__tickrv_stack > ABSOLUTE(__heap_start) ? __tickrv_stack : 0xfffffff0) - ABSOLUTE(__heap_start);
PROVIDE(__heap_end = ABSOLUTE(__heap_start) + MIN(__tickrv_heap_room - __tickrv_heap_room / 4, 0x7ffff000));
";
/// The one group that ends the link searches every archive again, and groups do not nest.
const GROUP_FLAGS: [&str; 6] = ["--start-group", "--end-group", "-start-group", "-end-group", "-(", "-)"];

struct Link<'a> {
    build: &'a Build<'a>,
    builder: ObjectBuilder<'a>,
    picolibc: Option<&'a Picolibc>,
    exports: Exports<'a>,
    /// The program's own, in the order of the inputs.
    objects: Vec<Object>,
    runtime: Vec<Object>,
}

pub fn run(build: &Build) -> Result<Product> {
    let Build { inputs, options, .. } = build;
    let (picolibc, layout, scratch) = (build.picolibc()?, Layout::new(build.board)?, Scratch::new(build.observer));
    let tools: Box<dyn Tools> = match options.toolchain {
        Toolchain::Builtin => Box::new(Builtin::new(build)),
        _ => Box::new(External::find(build, scratch.path()?)?),
    };
    let macros = layout.macros(build);
    let builder = ObjectBuilder::new(build, &*tools, &scratch, macros, picolibc.as_ref())?;
    let objects = inputs.par_iter().enumerate().map(|(index, input)| builder.input(index, input));
    let mut objects: Vec<Object> = all(objects.collect::<Vec<_>>())?.into_iter().flatten().collect();
    if let Some(path) = picolibc.as_ref().and_then(|it| it.start_up.as_ref()).filter(|_| !options.no_start_up) {
        objects.insert(0, Object::new(None, path.clone(), Product::from(read(path)?)));
    }
    let runtime: &[&str] = match options.libc {
        _ if options.is_partial => &[],
        _ if options.no_libc => &["start", "support", "libc/memory.c"],
        Libc::Builtin => &["start", "support", "libc"],
        Libc::Picolibc if options.picolibc_specs.is_some() => &["support"],
        Libc::Picolibc => &["start", "support", "picolibc"],
    };
    let exports = build.firmware.exports(&[runtime, options.default_main.then_some("default").as_slice()].concat());
    Link { build, builder, picolibc: picolibc.as_ref(), exports, objects, runtime: Vec::new() }.run(&*tools, &layout)
}

impl Link<'_> {
    fn run(mut self, tools: &dyn Tools, layout: &Layout) -> Result<Product> {
        let options = &self.build.options;
        let mut dependencies: Vec<_> = self.objects.iter().flat_map(|object| object.dependencies.clone()).collect();
        let listing = self.objects.iter_mut().rev().find_map(|object| object.listing.take());
        let start_up = self.start_up_symbols(&self.resolve(&self.objects, &[])?);
        let mut resolution = self.add_runtime(start_up)?;
        if options.toolchain == Toolchain::Builtin && self.optimise_together(&resolution)? {
            resolution = self.add_runtime(start_up)?;
        }

        let has_machine_script = !options.no_machine_script && options.picolibc_specs.is_none();
        let script = has_machine_script.then(|| self.machine_script(layout, &resolution)).transpose()?;
        let mut command = LinkCommand::default();
        if let Some(script) = &script {
            if definer(&resolution, START).is_none() {
                command.add_words([format!("--entry={:#x}", layout.code_start())]);
            }
            // Unused parts of the runtime go. The program's own stay, to be read from memory after a run.
            command.add_words(["--gc-sections", "-T"]);
            command.add_objects([script]);
        }
        // Whichever object starts the program goes first, at the reset address.
        let mut candidates = self.runtime.iter().chain(self.objects.iter().filter(|_| has_machine_script));
        let first = definer(&resolution, START).and_then(|file| candidates.find(|it| it.name() == file));
        self.add_inputs(&mut command, &self.objects, first);

        let has_our_libc = options.libc == Libc::Builtin && !options.no_libc && !options.is_partial;
        let lacks_heap =
            has_our_libc && script.is_none() && resolution.undefined.iter().any(|name| name == "__heap_start");
        let heap = lacks_heap.then(|| self.script("heap.ld", HEAP_FROM_END.into())).transpose()?;
        command.add_objects(&heap);

        let mut product = tools.link(&command).map_err(|error| self.explain_missing(&resolution, error))?;
        if has_machine_script {
            layout.check_fit(stored_end(&product.bytes))?;
        }
        if !start_up.is_empty() {
            check_data_is_copied(&product.bytes)?;
        }
        product.dependencies.append(&mut dependencies);
        Ok(Product { listing, ..product })
    }

    /// What the program needs of our start-up code; nothing, if it is to have none.
    fn start_up_symbols(&self, resolution: &Resolution) -> &'static [&'static str] {
        // Assembly with no `main` for the start-up code to call starts at its first instruction.
        let is_assembly = |input: &Input| match input {
            Input::Source(_, language) => matches!(language, Language::Assembly | Language::AssemblyWithDirectives),
            other => matches!(other, Input::LinkFlag(_)),
        };
        let main = definer(resolution, "main");
        let is_bare = self.build.inputs.iter().all(is_assembly) && main.is_none();
        if self.build.options.no_start_up || is_bare || definer(resolution, START).is_some() {
            return &[];
        }
        let main = main.and_then(|file| self.objects.iter().find(|object| object.name() == file));
        if main.is_some_and(|object| main_marker::is_in(&object.bytes)) { &[START] } else { &[START, ARGUMENTS] }
    }

    /// Builds the runtime's files that define `roots` or what is undefined, then those that these need, and so on.
    fn add_runtime(&mut self, roots: &[&str]) -> Result<Resolution> {
        self.runtime.clear();
        let libc: Vec<String> = self.libc_archives().iter().map(|path| format!("{}(", path.display())).collect();
        let mut built = BTreeSet::new();
        loop {
            let resolution = self.resolve(&self.objects, roots)?;
            let runtime: BTreeSet<String> = self.runtime.iter().map(Object::name).collect();
            let of_defined = resolution.defined.iter().filter(|(_, file)| !runtime.contains(file));
            let of_defined = of_defined.filter_map(|(name, file)| {
                // Our console, exit and support routines take the place of picolibc's.
                if libc.iter().any(|archive| file.starts_with(archive)) {
                    return self.exports.source_of(name);
                }
                name.starts_with('_').then(|| self.exports.source_of(&format!("{ADAPTER}{name}")))?
            });
            // Scripts name it as their entry point whether or not the program is to have start-up code.
            let undefined = resolution.undefined.iter().filter(|name| *name != START || roots.contains(&START));
            let sources = undefined.filter_map(|name| self.exports.source_of(name)).chain(of_defined);
            let sources: BTreeSet<&str> = sources.filter(|source| built.insert(*source)).collect();
            if sources.is_empty() {
                return Ok(resolution);
            }
            let objects: Vec<_> = sources.par_iter().map(|source| self.builder.runtime(source)).collect();
            self.runtime.extend(all(objects)?);
        }
    }

    /// Replaces the objects that were compiled with `-flto` by new ones, and gives whether there were any.
    fn optimise_together(&mut self, whole: &Resolution) -> Result<bool> {
        let groups = whole_program::groups(&self.objects);
        // Without a group's objects, the archives must still supply the members that they do with them.
        let members: BTreeSet<String> = whole.members.iter().map(|(archive, it)| format!("{archive}({it})")).collect();
        let in_members = whole.defined.iter().filter(|(_, file)| members.contains(file));
        let roots: Vec<&str> = in_members.map(|(name, _)| name.as_str()).collect();
        let exports = LazyCell::new(|| self.build.firmware.exports(&["support", "libc"]));
        for (number, group) in groups.iter().enumerate() {
            let is_member = |object: &Object| group.inputs.contains(&object.input);
            let outsiders = self.objects.iter().filter(|object| !is_member(object));
            let rest = self.resolve(outsiders, &roots)?;
            let defined = rest.defined.into_iter().map(|(name, _)| name);
            let named: BTreeSet<String> = defined.chain(rest.undefined).chain(rest.weakly_undefined).collect();
            // The code that is yet to be generated may call `memcpy` or a support routine that the program defines.
            let is_needed = |name: &str| named.contains(name) || name == "main" || exports.source_of(name).is_some();
            let members: Vec<&Object> = self.objects.iter().filter(|object| is_member(object)).collect();
            let path = self.builder.path(&format!("whole-{number}.o"));
            let product = whole_program::optimise(self.build, group, &members, &path, &is_needed)?;
            let merged = self.builder.store(members[0].input, path, product)?;
            self.objects.retain(|object| !is_member(object));
            self.objects.push(merged);
        }
        Ok(!groups.is_empty())
    }

    /// What the linker makes of `objects`, the other inputs and the runtime so far, if it must also define `roots`.
    fn resolve<'s>(&'s self, objects: impl IntoIterator<Item = &'s Object>, roots: &[&str]) -> Result<Resolution> {
        let mut command = LinkCommand::default();
        self.add_inputs(&mut command, objects, None);
        let resolve = |command: &LinkCommand| {
            let mut options = command.invocation()?.options;
            options.undefined.extend(roots.iter().map(|&name| name.to_owned()));
            tickrv_ld::resolve(&options)
        };
        match resolve(&command) {
            // Another linker may know flags and script commands that ours does not, and will report real errors itself.
            Err(_) if self.build.options.toolchain != Toolchain::Builtin => {
                Ok(resolve(&command.without_flags()).unwrap_or_default())
            }
            outcome => outcome,
        }
    }

    fn libc_archives(&self) -> &[PathBuf] {
        self.picolibc.filter(|_| !self.build.options.no_libc).map_or(&[], |picolibc| &picolibc.archives)
    }

    /// The script that follows from the machine file.
    fn machine_script(&self, layout: &Layout, resolution: &Resolution) -> Result<Object> {
        let is_collection =
            |it: &Input| matches!(it, Input::LinkFlag(it) if it == "--gc-sections" || it == "-gc-sections");
        let collects_own = self.build.inputs.iter().any(is_collection);
        let own: BTreeSet<String> = self.objects.iter().filter(|_| !collects_own).map(Object::name).collect();
        let roots = resolution.defined.iter().filter(|(_, file)| own.contains(file)).map(|(name, _)| name);
        let script = layout.linker_script(self.build.firmware.text("start/sections.ld"), roots);
        self.script("machine.ld", script)
    }

    fn script(&self, name: &str, text: String) -> Result<Object> {
        self.builder.store(None, self.builder.path(name), Product::from(text.into_bytes()))
    }

    fn add_inputs<'s>(
        &'s self,
        command: &mut LinkCommand<'s>,
        objects: impl IntoIterator<Item = &'s Object>,
        first: Option<&'s Object>,
    ) {
        let Build { inputs, options, .. } = self.build;
        let folders = options.library_folders.iter().chain(self.picolibc.map(|picolibc| &picolibc.libraries));
        command.add_words(folders.map(|folder| OsString::from_iter(["-L".as_ref(), as_operand(folder).as_os_str()])));
        let is_later = |object: &&Object| first.is_none_or(|first| !std::ptr::eq(first, *object));
        let objects: BTreeMap<_, _> = objects.into_iter().filter(is_later).map(|it| (it.input, it)).collect();
        command.add_objects(first.into_iter().chain(objects.get(&None).copied()));
        for (index, input) in inputs.iter().enumerate() {
            match input {
                Input::LinkFlag(flag) => command.add_words((!GROUP_FLAGS.iter().any(|it| flag == it)).then_some(flag)),
                _ => command.add_words(self.archive(input)),
            }
            command.add_objects(objects.get(&Some(index)).copied());
        }
        // After the user's `--defsym`s, which picolibc's script reads.
        command.add_words(self.picolibc.into_iter().flat_map(|picolibc| &picolibc.link_flags));
        // The user's archives come before the runtime, whose symbols are weak, and picolibc's after it.
        command.add_words(["--no-whole-archive", "--start-group"]);
        command.add_words(inputs.iter().filter_map(|input| self.archive(input)));
        command.add_objects(self.runtime.iter().filter(is_later));
        command.add_words(self.libc_archives());
        command.add_words(["--end-group"]);
    }

    /// The linker's word for an input that is an archive.
    fn archive(&self, input: &Input) -> Option<OsString> {
        match input {
            Input::Linkable(path) if is_archive(path) => Some(as_operand(path).into()),
            Input::Library(name) => {
                let mut folders = self.build.options.library_folders.iter();
                let is_ours = RUNTIME_LIBRARIES.contains(&name.as_str())
                    && !folders.any(|folder| folder.join(format!("lib{name}.a")).is_file());
                (!is_ours).then(|| format!("-l{name}").into())
            }
            _ => None,
        }
    }

    /// Names that start with `_` are the linker script's to define.
    fn explain_missing(&self, resolution: &Resolution, error: Diagnostic) -> Diagnostic {
        let options = &self.build.options;
        let missing = resolution.undefined.iter().filter(|name| !name.starts_with('_') && *name != "main");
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

/// The name of the file that defines `symbol`.
fn definer<'a>(resolution: &'a Resolution, symbol: &str) -> Option<&'a str> {
    resolution.defined.iter().find(|(name, _)| name == symbol).map(|(_, file)| file.as_str())
}
