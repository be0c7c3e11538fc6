//! Goes through the inputs in order, taking from each archive what is needed at that point.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::archive::{Archive, Member};

use super::files::{Contents, Lazy};
use super::{Files, GlobalId, Object};
use crate::layout::is_plain_file_name;
use crate::script::{self, Command, Content, Span};
use crate::{DEFAULT_SCRIPT, Input, Link, Paging, flags};

/// Scripts may name scripts as inputs.
const MAX_SCRIPT_DEPTH: usize = 32;

struct Library<'a> {
    name: &'a str,
    archive: Archive<'a, Lazy<'a>>,
    /// Each symbol, and the member that defines it.
    index: Vec<(&'a [u8], u64)>,
    positions: FxHashMap<&'a [u8], SmallVec<[u32; 1]>>,
    taken: FxHashSet<u64>,
    /// How many of the wanted symbols it has been asked for.
    asked: usize,
}

/// How the files that follow are read.
#[derive(Clone, Copy, Default)]
struct State {
    whole_archive: bool,
    as_data: bool,
}

struct Loader<'a, 'l> {
    link: &'l mut Link<'a>,
    files: &'l mut Files<'a>,
    state: State,
    saved_states: Vec<State>,
    /// The archives of each open group.
    groups: Vec<Vec<Library<'a>>>,
    /// The names under which files have been loaded.
    loaded: FxHashSet<&'a str>,
    /// Files that a script has named, and so loaded, before their turn on the command line.
    loaded_early: FxHashSet<&'a str>,
    script_depth: usize,
}

impl<'a> Link<'a> {
    pub(crate) fn load(&mut self, files: &mut Files<'a>) -> Result<()> {
        let mut loader = Loader {
            link: self,
            files,
            state: State::default(),
            saved_states: Vec::new(),
            groups: Vec::new(),
            loaded: FxHashSet::default(),
            loaded_early: FxHashSet::default(),
            script_depth: 0,
        };
        loader.load_all()?;
        if let Some(path) = &self.options.retained_symbols {
            self.retained_symbols = Some(files.open_script(path)?.text.split_whitespace().map(str::as_bytes).collect());
        }
        self.check_clashes()
    }
}

impl<'a> Loader<'a, '_> {
    fn load_all(&mut self) -> Result<()> {
        let options = self.link.options;
        // What scripts say of the entry point, of search paths and of the first file holds from the start.
        let mut scripts = options.inputs.iter().map(|input| self.parse_script(input)).collect::<Result<Vec<_>>>()?;
        let replaces_default = |(input, commands): (&Input, &&[Command<'_>])| {
            matches!(input, Input::Script(_) | Input::ScriptText { .. })
                && !commands.iter().any(|it| matches!(it, Command::Insert { .. }))
        };
        if !options.inputs.iter().zip(&scripts).any(replaces_default) {
            scripts.push(self.default_script()?);
        }
        self.declare_symbols(&scripts);
        for command in scripts.iter().copied().flatten() {
            if let Command::Startup(name) = command {
                self.load_early(*name)?;
            }
        }
        for (index, commands) in scripts.into_iter().enumerate() {
            match options.inputs.get(index) {
                Some(Input::File(path)) if self.state.as_data => {
                    let name = self.files.store.names.alloc(path.display().to_string());
                    let object = self.files.open_data(path)?;
                    self.load_file(name, Contents::Whole(object))?;
                }
                Some(Input::File(path)) => self.load_path(path)?,
                Some(Input::Bytes { name, bytes }) if !self.loaded_early.remove(name.as_str()) => {
                    self.load_file(name, self.files.adopt(bytes))?;
                }
                Some(Input::Library(name)) => self.load_path(&self.files.find_library(name)?)?,
                Some(Input::Symbols(path)) => {
                    let name = self.files.store.names.alloc(path.display().to_string());
                    let object = Object { name, only_symbols: true, ..Object::default() };
                    self.link.add_object(object, self.files.open_whole(path)?)?;
                }
                Some(Input::WholeArchive(whole)) => self.state.whole_archive = *whole,
                Some(Input::AsData(as_data)) => self.state.as_data = *as_data,
                Some(Input::PushState) => self.saved_states.push(self.state),
                Some(Input::PopState) => {
                    self.state = self
                        .saved_states
                        .pop()
                        .ok_or_else(|| Diagnostic::error("`--pop-state` has no `--push-state`"))?;
                }
                Some(Input::StartGroup) => self.groups.push(Vec::new()),
                Some(Input::EndGroup) => self.end_group()?,
                _ => self.follow(commands)?,
            }
        }
        while !self.groups.is_empty() {
            self.end_group()?;
        }
        Ok(())
    }

    fn parse_script(&mut self, input: &Input) -> Result<&'a [Command<'a>]> {
        let commands = match input {
            Input::Script(path) => script::parse(self.files.open_script(path)?, self.files)?,
            Input::ScriptText { name, text } => script::parse(self.files.script(name, text.as_bytes())?, self.files)?,
            Input::Definition(text) => {
                script::parse_definition(self.files.script("--defsym", text.as_bytes())?, self.files)?
            }
            _ => return Ok(&[]),
        };
        Ok(self.files.store.commands.alloc(commands))
    }

    fn default_script(&mut self) -> Result<&'a [Command<'a>]> {
        if let Some(path) = &self.link.options.default_script {
            return self.parse_script(&Input::Script(path.clone()));
        }
        let on_new_page = |line: &&str| line.contains("DATA_SEGMENT_ALIGN");
        let text = match DEFAULT_SCRIPT.lines().find(on_new_page) {
            _ if self.link.options.relocatable => include_str!("../relocatable.ld").to_owned(),
            Some(line) if self.link.options.paging == Paging::WritableText => DEFAULT_SCRIPT.replace(line, ". = .;"),
            _ => DEFAULT_SCRIPT.to_owned(),
        };
        self.parse_script(&Input::ScriptText { name: "the default script".into(), text })
    }

    fn declare_symbols(&mut self, scripts: &[&'a [Command<'a>]]) {
        let (options, globals) = (self.link.options, &mut self.link.globals);
        for name in &options.wrap {
            let prefixed = |prefix| self.files.store.names.alloc(format!("{prefix}{name}")).as_str();
            globals.renamed.extend([(name.as_str(), prefixed("__wrap_")), (prefixed("__real_"), name.as_str())]);
        }
        options.undefined.iter().chain(&options.required).for_each(|name| globals.add_root(name));
        let mut entry = None;
        for command in scripts.iter().copied().flatten() {
            match command {
                Command::Entry(name) => entry = Some(name.text()),
                Command::Extern(name) => globals.add_root(name.text()),
                _ => {}
            }
        }
        self.link.entry = options.entry.as_deref().or(entry);
        if let Some(symbol) = self.link.entry.filter(|entry| flags::parse_integer(entry).is_none()) {
            globals.add_root(symbol);
        }
    }

    /// Takes in a script's commands, and loads the files that it names.
    fn follow(&mut self, commands: &'a [Command<'a>]) -> Result<()> {
        for command in commands {
            self.link.add_command(command)?;
            match command {
                Command::Files { names, grouped } => {
                    self.groups.extend(grouped.then(Vec::new));
                    for &name in names {
                        self.load_path(&self.find_named(name)?)?;
                    }
                    if *grouped {
                        self.end_group()?;
                    }
                }
                Command::Section(output) => {
                    for content in &output.contents {
                        if let Content::Inputs(rule) = content
                            && is_plain_file_name(rule.file.text())
                        {
                            self.load_early(rule.file)?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn find_named(&self, name: Span<'a>) -> Result<PathBuf> {
        let found = match name.text().strip_prefix("-l") {
            Some(library) => self.files.find_library(library),
            None => (self.files.find(Path::new(name.text())))
                .ok_or_else(|| self.files.missing(&format!("the file `{}`", name.text()))),
        };
        found.map_err(|error| error.at(name.place()))
    }

    /// Loads a file that a script names, unless that has been done.
    fn load_early(&mut self, name: Span<'a>) -> Result<()> {
        if self.loaded.contains(name.text()) {
            return Ok(());
        }
        let in_memory = self.link.options.inputs.iter().find_map(|input| match input {
            Input::Bytes { name: given, bytes } if given == name.text() => Some(bytes),
            _ => None,
        });
        let file = match in_memory {
            Some(bytes) => self.files.adopt(bytes),
            None => {
                let advice = format!("`*{}` would match that file in any folder", name.text());
                self.files.open(&self.find_named(name).map_err(|error| error.with_note(advice))?)?
            }
        };
        self.loaded_early.insert(name.text());
        self.load_file(name.text(), file)
    }

    fn load_path(&mut self, path: &Path) -> Result<()> {
        let name = self.files.store.names.alloc(path.display().to_string());
        if self.loaded_early.remove(name.as_str()) && !self.link.objects.values().all(|it| it.name != name) {
            return Ok(());
        }
        let file = self.files.open(path)?;
        self.load_file(name, file)
    }

    fn load_file(&mut self, name: &'a str, file: Contents<'a>) -> Result<()> {
        self.loaded.insert(name);
        let bytes = match file {
            Contents::Archive(file) => return self.load_archive(name, file).map_err(|error| error.in_file(name)),
            Contents::Whole(bytes) => bytes,
        };
        if bytes.starts_with(&elf::abi::ELFMAGIC) {
            return self.link.add_object(Object { name, ..Object::default() }, bytes);
        }
        if self.script_depth == MAX_SCRIPT_DEPTH {
            let message = format!("scripts name each other as inputs more than {MAX_SCRIPT_DEPTH} deep");
            return Err(Diagnostic::error(message).in_file(name));
        }
        let commands = script::parse(self.files.script(name, bytes)?, self.files).map_err(|error| {
            error.with_note(format!("`{name}` is no object or archive, so it was read as a script"))
        })?;
        let commands = self.files.store.commands.alloc(commands).as_slice();
        for command in commands {
            match command {
                Command::Extern(symbol) => self.link.globals.add_root(symbol.text()),
                Command::Entry(symbol) if self.link.options.entry.is_none() => {
                    self.link.entry = Some(symbol.text());
                    self.link.globals.add_root(symbol.text());
                }
                _ => {}
            }
        }
        self.script_depth += 1;
        self.follow(commands)?;
        self.script_depth -= 1;
        Ok(())
    }

    fn load_archive(&mut self, name: &'a str, file: Lazy<'a>) -> Result<()> {
        let archive = Archive::parse(file)?;
        if self.state.whole_archive {
            return archive.members()?.iter().try_for_each(|member| self.take(name, member, None));
        }
        let index = archive.index()?;
        let mut positions = FxHashMap::<_, SmallVec<_>>::default();
        positions.reserve(index.len());
        (0..).zip(&index).for_each(|(position, (symbol, _))| positions.entry(*symbol).or_default().push(position));
        let mut library = Library { name, archive, index, positions, taken: FxHashSet::default(), asked: 0 };
        self.search(&mut library)?;
        if let Some(group) = self.groups.last_mut() {
            group.push(library);
        }
        Ok(())
    }

    fn take(&mut self, archive: &'a str, member: &Member<'a>, wanted_for: Option<GlobalId>) -> Result<()> {
        let name = self.files.store.names.alloc(member.name().into_owned());
        self.link.add_object(Object { name, archive: Some(archive), wanted_for, ..Object::default() }, member.bytes)
    }

    /// Takes members in the order that sweeping the index again and again would, but visits only wanted entries.
    fn search(&mut self, library: &mut Library<'a>) -> Result<()> {
        let mut pending = BTreeSet::<(u32, GlobalId)>::new();
        let mut sweep = 0;
        loop {
            let globals = &self.link.globals;
            for &id in &globals.wanted[library.asked..] {
                let positions = library.positions.get(globals[id].name.as_bytes());
                pending.extend(positions.into_iter().flatten().map(|&position| (position, id)));
            }
            library.asked = globals.wanted.len();
            let Some(&(position, id)) = pending.range((sweep, GlobalId::default())..).next().or(pending.first()) else {
                return Ok(());
            };
            pending.remove(&(position, id));
            sweep = position + 1;

            let (symbol, offset) = library.index[position as usize];
            let is_common = self.link.is_common(id);
            if globals[id].is_defined() && !is_common || library.taken.contains(&offset) {
                continue;
            }
            let member = library.archive.member_at(offset).map_err(|error| error.in_file(library.name))?;
            if !is_common || member.defines_variable(symbol) {
                library.taken.insert(offset);
                self.take(library.name, &member, Some(id))?;
            }
        }
    }

    fn end_group(&mut self) -> Result<()> {
        let mut group = self.groups.pop().ok_or_else(|| Diagnostic::error("`--end-group` ends no group"))?;
        while group.iter().any(|library| library.asked < self.link.globals.wanted.len()) {
            group.iter_mut().try_for_each(|library| self.search(library))?;
        }
        if let Some(outer) = self.groups.last_mut() {
            outer.append(&mut group);
        }
        Ok(())
    }
}
