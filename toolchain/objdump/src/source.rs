//! `-l` and `-S`: the names, line numbers and source text that stand between instructions.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::lines::Row;
use crate::locator::Locator;
use crate::{Options, names};

/// How many lines before a line are shown with it, unless they have been already.
const CONTEXT: u64 = 5;
/// A larger file is taken to be no source file.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(Default)]
struct Text {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
    latest: u64,
    furthest: u64,
}

impl Text {
    /// Empty if it is neither at `path` nor in one of `folders`.
    fn find(path: &Path, folders: &[PathBuf]) -> Self {
        let others = folders.iter().map(|folder| folder.join(path.file_name().unwrap_or_default()));
        let mut places = [path.to_owned()].into_iter().chain(others);
        let found = places.find(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE));
        let bytes = found.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let mut start = 0;
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').map(|line| {
            let length = line.iter().rposition(|byte| !matches!(byte, b'\n' | b'\r')).map_or(0, |last| last + 1);
            start += line.len();
            start - line.len()..start - line.len() + length
        });
        Self { lines: lines.collect(), bytes, ..Self::default() }
    }

    fn show(&mut self, out: &mut dyn Write, line: u64, prefix: &str) -> io::Result<()> {
        if std::mem::replace(&mut self.latest, line) == line {
            return Ok(());
        }
        let first = line.saturating_sub(CONTEXT).max(self.furthest.saturating_add(1)).min(line);
        self.furthest = self.furthest.max(line);
        for range in self.lines.iter().take(line as usize).skip(first as usize - 1) {
            [prefix.as_bytes(), &self.bytes[range.clone()], b"\n"]
                .into_iter()
                .try_for_each(|part| out.write_all(part))?;
        }
        Ok(())
    }
}

pub struct Source<'a> {
    options: &'a Options,
    locator: Locator<'a>,
    texts: FxHashMap<Rc<PathBuf>, Text>,
    /// The latest that were shown.
    function: Cow<'a, str>,
    line: (u64, u64),
}

impl<'a> Source<'a> {
    pub fn new(locator: Locator<'a>, options: &'a Options) -> Self {
        Self { options, locator, texts: FxHashMap::default(), function: Cow::default(), line: (0, 0) }
    }

    pub fn show(&mut self, out: &mut dyn Write, section: usize, address: u32) -> io::Result<()> {
        if let Some(function) = self.locator.function(section, address).filter(|function| *function != self.function) {
            writeln!(out, "{function}():")?;
            (self.function, self.line) = (function, (0, 0));
        }
        let Some(&Row { ref path, line: line @ 1.., discriminator, .. }) = self.locator.lines.row(section, address)
        else {
            return Ok(());
        };
        if self.options.line_numbers
            && std::mem::replace(&mut self.line, (line, discriminator)) != (line, discriminator)
        {
            write!(out, "{}:{line}", names::printable(path.as_os_str().as_encoded_bytes()))?;
            if discriminator > 0 {
                write!(out, " (discriminator {discriminator})")?;
            }
            writeln!(out)?;
        }
        if self.options.source {
            let text = self.texts.entry(path.clone()).or_insert_with(|| Text::find(path, &self.options.source_folders));
            text.show(out, line, &self.options.source_prefix)?;
        }
        Ok(())
    }
}
