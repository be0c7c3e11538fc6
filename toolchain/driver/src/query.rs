//! What build systems ask a compiler about itself.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::Result;

use crate::builtin::Builtin;
use crate::firmware::FIRMWARE_ROOT;
use crate::installation::{Installation, LIBRARIES, PROGRAMS};
use crate::{Build, CommandLine, Input, objects};

/// The GCC whose language, options and predefined macros the built-in compiler has.
const GCC_VERSION: &str = "12.2.0";
const TICKRV_VERSION: &str = env!("CARGO_PKG_VERSION");
const MACHINE: &str = "riscv32-unknown-elf";

#[derive(Debug)]
pub enum Query {
    /// `--version`
    Banner,
    Help,
    Version,
    Machine,
    /// Where this library or folder is.
    File(String),
    Program(String),
    SearchFolders,
    Multilibs,
    MultilibFolder,
    Multiarch,
    Sysroot,
}

impl Build<'_> {
    /// In GCC's format, with its last newline.
    pub fn answer(&self, query: &Query) -> Result<String> {
        let shown = |path: PathBuf| path.display().to_string();
        let answer = match query {
            // Meson knows GCC by the Foundation's name, and scripts take the first line's last word for its version.
            Query::Banner => format!(
                "{MACHINE}-gcc (tickrv-{TICKRV_VERSION}) {GCC_VERSION}\n\
                 This is tickrv's own compiler. It takes the options of the Free Software Foundation's GCC."
            ),
            Query::Help => CommandLine::help(),
            Query::Version => GCC_VERSION.into(),
            Query::Machine => MACHINE.into(),
            Query::File(name) => self.find_file(name)?.map_or(name.clone(), shown),
            Query::Program(name) if PROGRAMS.contains(&name.as_str()) => {
                shown(Installation::new(self)?.programs()?.join(name))
            }
            Query::Program(name) => name.clone(),
            Query::SearchFolders => self.search_folders()?,
            Query::Multilibs => ".;".into(),
            Query::MultilibFolder => ".".into(),
            Query::Multiarch => String::new(),
            Query::Sysroot => self.options.sysroot.clone().map(shown).unwrap_or_default(),
        };
        Ok(answer + "\n")
    }

    /// What `-v` says first.
    pub fn version_report() -> String {
        format!("Target: {MACHINE}\nThread model: single\ngcc version {GCC_VERSION} (tickrv-{TICKRV_VERSION})\n")
    }

    /// What `-v` says of where headers are sought. Editors and build systems read it.
    pub fn header_report(&self) -> Result<String> {
        let tools = Builtin::new(self);
        let flags = objects::flags(self, &tools, self.picolibc()?.as_ref(), &self.options.compile_flags);
        let mut lists = [String::new(), String::new()];
        for (list, folders) in lists.iter_mut().zip(tools.header_folders(&flags)?) {
            for mut folder in folders {
                if let Some(name) = folder.strip_prefix(FIRMWARE_ROOT).ok().and_then(Path::to_str) {
                    folder = Installation::new(self)?.headers(name)?;
                }
                list.extend(folder.is_dir().then(|| format!(" {}\n", folder.display())));
            }
        }
        let [quoted, bracketed] = lists;
        Ok(format!(
            "#include \"...\" search starts here:\n{quoted}#include <...> search starts here:\n{bracketed}End of search list.\n"
        ))
    }

    /// The folders that hold another C library than ours.
    fn other_library_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(self.options.system_folders.iter().cloned().chain(self.picolibc()?.map(|it| it.libraries)).collect())
    }

    fn find_file(&self, name: &str) -> Result<Option<PathBuf>> {
        let mut others = self.other_library_folders()?.into_iter().map(|folder| folder.join(name));
        if let Some(path) = others.find(|path| path.is_file()) {
            return Ok(Some(path));
        }
        match LIBRARIES.into_iter().find(|(known, _)| *known == name) {
            Some(library) => Installation::new(self)?.library(library).map(Some),
            None if Path::new(name).starts_with("include") => {
                let installation = Installation::new(self)?;
                installation.headers("include")?;
                Ok(Some(installation.root.join(name)).filter(|path| path.exists()))
            }
            None => Ok(None),
        }
    }

    fn search_folders(&self) -> Result<String> {
        let installation = Installation::new(self)?;
        LIBRARIES.into_iter().try_for_each(|library| installation.library(library).map(drop))?;
        let folders = self.other_library_folders()?.into_iter().chain([installation.library_folder()?]);
        let folders: Vec<String> = folders.map(|folder| folder.join("").display().to_string()).collect();
        let (root, programs) = (installation.root.display(), installation.programs()?);
        Ok(format!("install: {root}/\nprograms: ={}/\nlibraries: ={}", programs.display(), folders.join(":")))
    }
}

impl CommandLine {
    /// What the linker prints in place of linking, as for `-Wl,--version`.
    pub fn linker_answer(&self) -> Option<String> {
        let flags =
            self.inputs.iter().filter_map(|input| if let Input::LinkFlag(flag) = input { Some(flag) } else { None });
        let mut invocation = tickrv_ld::Invocation::default();
        invocation.add_flags(flags).ok()?;
        let only_asks = invocation.only_answers || !self.has_files() && !invocation.answers.is_empty();
        (only_asks && self.stage.is_none()).then_some(invocation.answers)
    }
}
