//! `tickrv ar` and `tickrv ranlib`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::archive::{self, Archive, Member};
use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set};

use super::arguments::Arguments;
use crate::{files, render};

pub const ABOUT: &str = "\
Make, change and list archives, as GNU ar does

Usage: tickrv ar [-]OPERATION[MODIFIERS] [MEMBER] ARCHIVE [FILE]...
";

pub const RANLIB_ABOUT: &str = "\
Write an archive's index of symbols, as GNU ranlib does

Usage: tickrv ranlib [OPTIONS] ARCHIVE...
";

const OPERATIONS: &str = "rqdmtxp";

/// A command line, before its operands have been given their roles.
#[derive(Default)]
pub struct Words {
    letters: String,
    operands: VecDeque<PathBuf>,
    folder: PathBuf,
}

impl Words {
    fn add(&mut self, given: &tickrv_options::Given) {
        self.letters += if given.name == "--thin" { "T" } else { &given.name[1..] };
    }
}

pub static OPTIONS: Table<Words> =
    Table { tool: "ar", dialect: Dialect::Getopt, operand: |it, word| it.operands.push_back(word.into()), rows: ROWS };
pub static RANLIB_OPTIONS: Table<Words> = Table {
    tool: "ranlib",
    rows: &[ignore("-D, -U, -t, --plugin FILE", "Members are ELF, and have no dates or owners")],
    dialect: Dialect::Getopt,
    operand: |it, word| it.operands.push_back(word.into()),
};

static ROWS: &[Row<Words>] = &[
    heading("Operations"),
    set("-r", "Add files, replacing members of the same name", Words::add),
    set("-q", "Add files at the end", Words::add),
    set("-d", "Delete members", Words::add),
    set("-m", "Move members to the end", Words::add),
    set("-t", "List members", Words::add),
    set("-x", "Extract members", Words::add),
    set("-p", "Print members", Words::add),
    set("-s", "Write the index of symbols, as every change does", Words::add),
    heading("Modifiers"),
    set("-a, -b, -i", "With r or m: put them after, or before, MEMBER", Words::add),
    set("-c", "Say nothing when the archive is new", Words::add),
    set("-S", "Leave the index out", Words::add),
    set("-T, --thin", "Add the members of a FILE that is an archive. The result still holds whole copies", Words::add),
    set("-v", "Say what is done", Words::add),
    set("--output DIR", "Extract into this folder", |it, given| it.folder = given.path()),
    // Meson looks for `[D]`.
    ignore("-D, -U, -u, -o", "As with GNU's [D], members have no dates or owners, so every file counts as newer"),
    ignore("-P, -f", "A member has its file's whole name, without the folder"),
    ignore("-X MODE, --plugin FILE, --target FORMAT", "Members are ELF"),
    refuse("-M", "give the members on the command line, with `T` for those of other archives"),
    refuse("-N", "name a member twice to reach the second of that name"),
    refuse("-O", "members' offsets are not listed"),
    refuse("-l, --record-libdeps TEXT", "the linker takes libraries only from its command line and scripts"),
];

struct Request {
    operation: char,
    letters: String,
    /// The member that others go beside.
    anchor: Option<PathBuf>,
    archive: PathBuf,
    names: Vec<PathBuf>,
    folder: PathBuf,
}

impl Request {
    fn new(Words { letters, mut operands, folder }: Words) -> Result<Self, &'static str> {
        let operation = match OPERATIONS.chars().filter(|&it| letters.contains(it)).collect::<Vec<_>>()[..] {
            [operation] => operation,
            [] if letters.contains('s') => 's',
            _ => return Err("give one operation, such as `rcs`"),
        };
        let anchor = if letters.contains(['a', 'b', 'i']) { operands.pop_front() } else { None };
        let archive = operands.pop_front().ok_or("give an archive")?;
        Ok(Self { operation, letters, anchor, archive, names: operands.into(), folder })
    }

    fn has(&self, modifier: char) -> bool {
        self.letters.contains(modifier)
    }

    fn tell(&self, action: char, name: &Path) -> Result<()> {
        if self.has('v') { files::print(format!("{action} - {}\n", name.display()).as_bytes()) } else { Ok(()) }
    }
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut words = arguments.parse(&OPTIONS)?;
    if !words.letters.contains(|letter| OPERATIONS.contains(letter) || letter == 's')
        && let Some(letters) = words.operands.pop_front()
    {
        OPTIONS.parse(&mut words, [format!("-{}", letters.display())])?;
    }
    run(arguments, &Request::new(words).map_err(|problem| OPTIONS.usage(problem))?)
}

pub fn ranlib(arguments: &Arguments) -> Result<()> {
    let paths = arguments.parse(&RANLIB_OPTIONS)?.operands;
    if paths.is_empty() {
        return Err(RANLIB_OPTIONS.usage("give an archive"));
    }
    paths.into_iter().try_for_each(|path| {
        let words = Words { letters: "s".into(), operands: [path].into(), ..Words::default() };
        run(arguments, &Request::new(words).map_err(Diagnostic::error)?)
    })
}

/// A member is known by its file's name, without the folder.
fn member_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

fn run(arguments: &Arguments, request: &Request) -> Result<()> {
    let (path, adds) = (&request.archive, matches!(request.operation, 'r' | 'q'));
    let is_new = adds && !path.exists();
    let old = if is_new { Vec::new() } else { files::read(path)? };
    let in_archive = |error: Diagnostic| error.in_file(path.display().to_string());
    // An empty file, as `mktemp` makes, is an empty archive.
    let mut members = match adds && old.is_empty() {
        true => Vec::new(),
        false => Archive::parse(&old[..]).and_then(|archive| archive.members()).map_err(in_archive)?,
    };
    let added: Vec<Vec<u8>> =
        request.names.iter().filter(|_| adds).map(|name| files::read(name)).collect::<Result<_>>()?;
    match request.operation {
        'r' | 'q' => {
            arguments.check_output(path, &request.names)?;
            add(request, &mut members, &added)?;
        }
        'd' | 'm' => {
            let found = find_all(request, &members)?;
            let moved: Vec<Member<'_>> =
                found.iter().filter(|_| request.operation == 'm').map(|&it| members[it]).collect();
            request.names.iter().try_for_each(|name| request.tell(request.operation, name))?;
            insert(request, &mut members, &found.into_iter().collect(), moved);
        }
        's' => {}
        _ if request.names.is_empty() => return show(arguments, request, &members),
        _ => {
            return show(
                arguments,
                request,
                &find_all(request, &members)?.into_iter().map(|it| members[it]).collect::<Vec<_>>(),
            );
        }
    }
    files::write(path, &archive::write(&members, !request.has('S')).map_err(in_archive)?)?;
    if is_new && !request.has('c') {
        render::print(&Diagnostic::note(format!("creating {}", path.display())));
    }
    Ok(())
}

/// Where the members of each name are. A name that is given twice means the first two members that have it.
fn places<'a>(members: &[Member<'a>]) -> HashMap<&'a [u8], VecDeque<usize>> {
    let mut places = HashMap::<_, VecDeque<_>>::new();
    members.iter().enumerate().for_each(|(index, member)| places.entry(member.name).or_default().push_back(index));
    places
}

fn find_all(request: &Request, members: &[Member<'_>]) -> Result<Vec<usize>> {
    let mut places = places(members);
    let found = request.names.iter().map(|name| {
        let missing = || Diagnostic::error(format!("there is no member `{}`", name.display()));
        let place = places.get_mut(member_name(name)).and_then(VecDeque::pop_front);
        place.ok_or_else(|| missing().in_file(request.archive.display().to_string()))
    });
    found.collect()
}

fn add<'a>(request: &'a Request, members: &mut Vec<Member<'a>>, contents: &'a [Vec<u8>]) -> Result<()> {
    let mut places = places(if request.operation == 'r' { members } else { &[] });
    let (mut new, mut replaced) = (Vec::new(), HashSet::new());
    for (path, bytes) in request.names.iter().zip(contents) {
        if request.has('T') && archive::is_archive(bytes) {
            let inner = Archive::parse(&bytes[..]).and_then(|archive| archive.members());
            new.extend(inner.map_err(|error| error.in_file(path.display().to_string()))?);
            continue;
        }
        let member = Member { name: member_name(path), bytes };
        let place = places.get_mut(member.name).and_then(VecDeque::pop_front);
        match place {
            Some(index) if request.anchor.is_none() => members[index] = member,
            _ => {
                replaced.extend(place);
                new.push(member);
            }
        }
        request.tell(if place.is_some() { 'r' } else { 'a' }, path)?;
    }
    insert(request, members, &replaced, new);
    Ok(())
}

/// Drops the members at `removed`, and puts `new` beside the anchor or at the end.
fn insert<'a>(request: &Request, members: &mut Vec<Member<'a>>, removed: &HashSet<usize>, new: Vec<Member<'a>>) {
    *members = (0..members.len()).filter(|index| !removed.contains(index)).map(|index| members[index]).collect();
    let anchor = request.anchor.as_ref().and_then(|name| members.iter().position(|it| it.name == member_name(name)));
    let at = anchor.map_or(members.len(), |index| index + usize::from(request.has('a')));
    members.splice(at..at, new);
}

fn show(arguments: &Arguments, request: &Request, members: &[Member<'_>]) -> Result<()> {
    members.iter().try_for_each(|member| {
        let name = member.name();
        match request.operation {
            't' if request.has('v') => {
                files::print(format!("rw-r--r-- 0/0 {:6} Jan  1 00:00 1970 {name}\n", member.bytes.len()).as_bytes())
            }
            't' => files::print(&[member.name, b"\n"].concat()),
            'p' => files::print(member.bytes),
            _ => {
                let path = Path::new(&*name);
                if path.file_name() != Some(path.as_os_str()) {
                    let error = Diagnostic::error(format!("the member `{name}` would be written outside this folder"));
                    return Err(error.in_file(request.archive.display().to_string()));
                }
                let path = &request.folder.join(path);
                arguments.check_output(path, [&request.archive])?;
                request.tell('x', path)?;
                files::write(path, member.bytes)
            }
        }
    })
}
