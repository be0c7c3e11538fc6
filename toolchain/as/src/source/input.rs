//! The stack of texts being read, cut into statements that know where they came from.

use std::io::Read;
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tickrv_diagnostic::{Diagnostic, Excerpt, Place};

use super::Cursor;
use crate::{Fallible, Source, limits};

/// A line of a file, and the use of a macro that led there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    view: u32,
    /// Counted from 0 in the file as it is stored.
    line: u32,
    /// One more than an index into `Input::calls`, or 0.
    call: u32,
}

/// A file under the name and numbering that the last `# 12 "file"` line gave it.
#[derive(Clone)]
struct View {
    name: Rc<str>,
    stored_name: Rc<str>,
    text: Rc<Vec<u8>>,
    first_line: i64,
}

/// Stored statements. Those of one line are still on one line, so that counting lines leads back to the file.
#[derive(Clone)]
pub struct Body {
    pub text: Rc<Vec<u8>>,
    pub origin: Origin,
}

struct Frame {
    body: Body,
    at: usize,
    origin: Origin,
    /// How many more times it is read.
    repeats: u64,
    /// Texts to read in its place afterwards, the last first.
    sequels: Vec<Rc<Vec<u8>>>,
    /// For a macro, how many conditionals were open when it was used.
    conditions: Option<usize>,
}

#[derive(Default)]
pub struct Input {
    frames: Vec<Frame>,
    views: Vec<View>,
    calls: Vec<Origin>,
    expanded: u64,
    /// That of the latest statement.
    pub origin: Origin,
    /// Set by `.end`, and by errors after which nothing more is worth reading.
    pub stopped: bool,
    /// The first comment that looks meant for the C preprocessor.
    pub preprocessor_line: Option<Origin>,
}

const DOS_END_OF_FILE: u8 = 0x1a;

static SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'\n' | b'\r' | b';' | b'#' | b'/' | b'"' | b'\'');
        byte += 1;
    }
    table
};

fn line_length(text: &[u8]) -> usize {
    text.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len())
}

/// The length of the string or character constant that `text` begins with.
pub fn quoted_length(text: &[u8]) -> usize {
    let within_line = |at: usize| text.get(at).is_some_and(|byte| !matches!(byte, b'\n' | b'\r'));
    let mut at = 1;
    while within_line(at) && (text[0] == b'\'' || text[at] != b'"') {
        at += if text[at] == b'\\' && within_line(at + 1) { 2 } else { 1 };
        if text[0] == b'\'' {
            break;
        }
    }
    at + usize::from(text.get(at) == Some(&text[0]))
}

/// Refuses the spaces, dashes and quotes that documents and input methods put in place of ASCII's. They would
/// otherwise be read as parts of names.
pub fn check_characters(mut statement: &[u8]) -> Fallible {
    while !statement.is_empty() {
        let plain = statement.iter().position(|&byte| byte == b'"').unwrap_or(statement.len());
        let is_lookalike = |letter: &char| matches!(letter, '\u{a0}' | '\u{2000}'..='\u{202f}' | '\u{2212}' | '\u{3000}' | '\u{feff}'..='\u{ff20}');
        if let Some(letter) = String::from_utf8_lossy(&statement[..plain]).chars().find(is_lookalike) {
            return Err(format!("this has the character U+{:04X}; retype it in ASCII", u32::from(letter)));
        }
        statement = &statement[plain..];
        if !statement.is_empty() {
            statement = &statement[quoted_length(statement)..];
        }
    }
    Ok(())
}

/// Each line with its ending, which is LF, CRLF or CR.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'))
}

impl Input {
    pub fn stop<T>(&mut self, message: String) -> Fallible<T> {
        self.stopped = true;
        Err(message)
    }

    /// How many more bytes expansions may yield.
    pub fn allowance(&self) -> u64 {
        limits::EXPANSION_SIZE.saturating_sub(self.expanded)
    }

    /// Counts text towards the limit on expansion.
    pub fn charge(&mut self, length: usize, times: u64) -> Fallible {
        let size = (length as u64).saturating_mul(times).saturating_add(limits::EXPANSION_OVERHEAD);
        self.expanded = self.expanded.saturating_add(size);
        if self.expanded > limits::EXPANSION_SIZE {
            let limit = limits::EXPANSION_SIZE >> 20;
            return self.stop(format!("macros, repetitions and included files expand to more than {limit} MiB"));
        }
        Ok(())
    }

    fn push(&mut self, body: Body, repeats: u64, conditions: Option<usize>) -> Fallible {
        if self.frames.len() > limits::INPUT_DEPTH {
            let limit = limits::INPUT_DEPTH;
            return self.stop(format!("macros, repetitions and included files are nested more than {limit} deep"));
        }
        self.frames.push(Frame { origin: body.origin, body, at: 0, repeats, sequels: Vec::new(), conditions });
        Ok(())
    }

    pub fn push_file(&mut self, Source { name, bytes }: Source) -> Fallible {
        if bytes.len() > limits::FILE_SIZE {
            return self.stop(format!("`{name}` is larger than {} MiB", limits::FILE_SIZE >> 20));
        }
        if !self.frames.is_empty() {
            self.charge(bytes.len(), 1)?;
        }
        // Only UTF-16 is converted, since strings may be in any 8-bit encoding.
        let mut text = Vec::with_capacity(bytes.len() + 1);
        let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&bytes[..]);
        decoder.read_to_end(&mut text).map_err(|cause| cause.to_string())?;
        text.pop_if(|last| *last == DOS_END_OF_FILE);
        let text = Rc::new(text);
        let origin = Origin { view: self.views.len() as u32, line: 0, call: 0 };
        let name: Rc<str> = name.into();
        self.views.push(View { stored_name: name.clone(), name, text: text.clone(), first_line: 1 });
        self.push(Body { text, origin }, 0, None)
    }

    pub fn push_repetition(&mut self, body: Body, times: u64) -> Fallible {
        self.charge(body.text.len(), times)?;
        if times == 0 || body.text.is_empty() { Ok(()) } else { self.push(body, times - 1, None) }
    }

    /// Texts that have been charged for, each of which stands for the lines at `origin`.
    pub fn push_sequence(&mut self, mut texts: Vec<Rc<Vec<u8>>>, origin: Origin) -> Fallible {
        texts.reverse();
        self.push(Body { text: Rc::default(), origin }, texts.len() as u64, None)?;
        self.frames.last_mut().expect("it was just pushed").sequels = texts;
        Ok(())
    }

    pub fn push_macro(&mut self, mut body: Body, conditions: usize) -> Fallible {
        self.charge(body.text.len(), 1)?;
        self.calls.push(self.origin);
        body.origin.call = self.calls.len() as u32;
        self.push(body, 0, Some(conditions))
    }

    /// Leaves the innermost macro, and tells how many conditionals were open when it was used.
    pub fn exit_macro(&mut self) -> Option<usize> {
        let index = self.frames.iter().rposition(|frame| frame.conditions.is_some())?;
        self.frames.drain(index..).next()?.conditions
    }

    /// Puts the next statement, without comments, in `statement`. False at the end of the input.
    pub fn next(&mut self, statement: &mut Vec<u8>) -> Fallible<bool> {
        while !self.stopped && !self.frames.is_empty() {
            if self.next_in_frame(statement)? {
                return Ok(true);
            }
            match self.frames.last_mut() {
                Some(frame) if frame.repeats > 0 => {
                    (frame.at, frame.origin, frame.repeats) = (0, frame.body.origin, frame.repeats - 1);
                    if let Some(text) = frame.sequels.pop() {
                        frame.body.text = text;
                    }
                }
                _ => _ = self.frames.pop(),
            }
        }
        Ok(false)
    }

    fn next_in_frame(&mut self, statement: &mut Vec<u8>) -> Fallible<bool> {
        let Some(frame) = self.frames.last_mut().filter(|frame| frame.at < frame.body.text.len()) else {
            return Ok(false);
        };
        statement.clear();
        self.origin = frame.origin;
        let mut rest = &frame.body.text[frame.at..];
        loop {
            let plain = rest.iter().position(|&byte| SPECIAL[usize::from(byte)]).unwrap_or(rest.len());
            statement.extend_from_slice(&rest[..plain]);
            rest = &rest[plain..];
            let (length, keep) = match rest {
                [] => break,
                [b'\r', b'\n', after @ ..] | [b'\n' | b'\r' | b';', after @ ..] => {
                    frame.origin.line += u32::from(rest[0] != b';');
                    rest = after;
                    break;
                }
                [b'#', ..] | [b'/', b'/', ..] => {
                    let comment = &rest[..line_length(rest)];
                    if let Some((line, name)) = statement.is_empty().then(|| line_marker(comment)).flatten() {
                        let view = self.views[frame.origin.view as usize].clone();
                        // GCC ends inline assembly with an empty name.
                        let (name, first_line) = match name.is_empty() {
                            true => (view.stored_name.clone(), 1),
                            false => (name.into(), i64::from(line) - i64::from(frame.origin.line) - 1),
                        };
                        frame.origin.view = self.views.len() as u32;
                        self.views.push(View { name, first_line, ..view });
                    } else if ["#include ", "#define ", "#ifdef "].iter().any(|it| comment.starts_with(it.as_bytes())) {
                        self.preprocessor_line.get_or_insert(frame.origin);
                    }
                    (comment.len(), false)
                }
                [b'/', b'*', inside @ ..] => {
                    let Some(length) = inside.windows(2).position(|pair| pair == b"*/") else {
                        return self.stop("the comment has no closing `*/`".to_owned());
                    };
                    frame.origin.line += lines(&rest[..length + 4]).count() as u32 - 1;
                    if statement.trim_ascii().is_empty() {
                        self.origin = frame.origin;
                    }
                    statement.push(b' ');
                    (length + 4, false)
                }
                [b'/', ..] => (1, true),
                _ => (quoted_length(rest), true),
            };
            if keep {
                statement.extend_from_slice(&rest[..length]);
            }
            rest = &rest[length..];
        }
        frame.at = frame.body.text.len() - rest.len();
        Ok(true)
    }

    /// Reads up to the directive `closer` that matches the latest statement. Those in `openers` nest.
    pub fn body(&mut self, openers: &[&str], closer: &str) -> Fallible<Body> {
        let origin = self.origin;
        let (mut text, mut statement, mut line, mut depth) = (Vec::new(), Vec::new(), origin.line, 0);
        while self.next_in_frame(&mut statement)? {
            match self.origin.line - line {
                0 => text.push(b';'),
                skipped => text.resize(text.len() + skipped as usize, b'\n'),
            }
            line = self.origin.line;
            let mut cursor = Cursor::new(&statement);
            let whole = cursor.rest();
            let directive = cursor.directive().unwrap_or_default();
            if directive == closer.as_bytes() && depth == 0 {
                let labels = whole[..whole.len() - cursor.rest().len()].trim_ascii_end();
                text.extend_from_slice(&labels[..labels.len() - closer.len()]);
                self.origin = origin;
                return Ok(Body { text: text.into(), origin });
            }
            depth += i32::from(openers.iter().any(|opener| directive == opener.as_bytes()));
            depth -= i32::from(directive == closer.as_bytes());
            text.extend_from_slice(whole);
        }
        self.origin = origin;
        Err(format!("this has no `{closer}`"))
    }

    /// The file that is being read, whatever line markers have called it.
    pub fn stored_name(&self) -> &str {
        &self.views[self.origin.view as usize].stored_name
    }

    fn callers(&self, origin: Origin) -> impl Iterator<Item = Origin> {
        let caller = |origin: &Origin| Some(self.calls[origin.call.checked_sub(1)? as usize]);
        std::iter::successors(caller(&origin), caller)
    }

    fn file_and_line(&self, origin: Origin) -> (&Rc<str>, u32) {
        let view = &self.views[origin.view as usize];
        (&view.name, (view.first_line + i64::from(origin.line)).max(1) as u32)
    }

    /// The file and line that a debugger should show for the latest statement: where the outermost macro is used.
    pub fn debug_line(&self) -> (&Rc<str>, u32) {
        self.file_and_line(self.outermost_origin())
    }

    pub fn outermost_origin(&self) -> Origin {
        self.callers(self.origin).last().unwrap_or(self.origin)
    }

    /// The file's text, and the line in it, counted from 0.
    pub fn stored_line(&self, origin: Origin) -> (&[u8], usize) {
        (&self.views[origin.view as usize].text, origin.line as usize)
    }

    /// Gives `diagnostic` its line, and those of the innermost and outermost uses of macros.
    pub fn placed(&self, diagnostic: Diagnostic, origin: Origin) -> Diagnostic {
        if self.views.is_empty() {
            return diagnostic;
        }
        let mut callers = self.callers(origin);
        let ends = [callers.next(), callers.last()].into_iter().flatten();
        ends.fold(diagnostic.at(self.place(origin)), |diagnostic, caller| {
            diagnostic.with(Diagnostic::note("in the macro used here").at(self.place(caller)))
        })
    }

    fn place(&self, origin: Origin) -> Place {
        const LONGEST: usize = 300;
        let (name, line) = self.file_and_line(origin);
        let stored = lines(&self.views[origin.view as usize].text).nth(origin.line as usize).unwrap_or_default();
        let text = String::from_utf8_lossy(stored[..stored.len().min(LONGEST)].trim_ascii_end()).into_owned();
        let span = text.len() - text.trim_start().len()..text.len();
        Place { excerpt: Some(Excerpt { text, span }), ..Place::line(&**name, line as usize) }
    }
}

/// The number and name in the preprocessor's `# 12 "file" 1`.
fn line_marker(comment: &[u8]) -> Option<(u32, String)> {
    let mut cursor = Cursor::new(comment.strip_prefix(b"#")?);
    cursor.eat_word("line");
    let line = str::from_utf8(cursor.word()).ok()?.parse().ok()?;
    Some((line, cursor.text().ok()?))
}
