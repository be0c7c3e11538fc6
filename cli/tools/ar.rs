//! `tickrv ar` and `tickrv ranlib`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::archive::{self, Archive, Member};

use super::arguments::{Arguments, usage};
use crate::{files, render};

pub const HELP: &str = "\
Make, change and list archives, as GNU ar does

Usage: tickrv ar [-]OPERATION[MODIFIERS] ARCHIVE [FILE]...

Operations:
  r    Add files, replacing members of the same name
  q    Add files at the end
  d    Delete members
  t    List members
  x    Extract members into the current folder
  p    Print members
  s    Only write the index of symbols

Modifiers:
  c    Say nothing when the archive is new
  s    Write the index of symbols [default]; S leaves it out
  v    Say what is done
  D u  Accepted: members have no dates or owners, so every file counts as newer

  @FILE reads more arguments from FILE.
";

pub const RANLIB_HELP: &str = "\
Write an archive's index of symbols, as GNU ranlib does

Usage: tickrv ranlib [-D] ARCHIVE...
";

const OPERATIONS: &str = "rqdtxp";
const MODIFIERS: &str = "csSvDu";

struct Request {
    operation: char,
    letters: String,
    archive: PathBuf,
    names: Vec<PathBuf>,
}

impl Request {
    fn has(&self, modifier: char) -> bool {
        self.letters.contains(modifier)
    }

    fn tell(&self, action: char, name: &Path) -> Result<()> {
        if self.has('v') { files::print(format!("{action} - {}\n", name.display()).as_bytes()) } else { Ok(()) }
    }
}

pub fn main(arguments: &Arguments) -> Result<()> {
    run(arguments, &parse(arguments).map_err(|error| usage("ar", &error.into()))?)
}

pub fn ranlib(arguments: &Arguments) -> Result<()> {
    let paths: Vec<_> = arguments.words.iter().filter(|word| *word != "-D").collect();
    if paths.is_empty() || paths.iter().any(|word| word.as_encoded_bytes().starts_with(b"-")) {
        return Err(usage("ranlib", &"give archives, and no option but `-D`".into()));
    }
    let request = |path: &&std::ffi::OsString| Request {
        operation: 's',
        letters: String::new(),
        archive: path.into(),
        names: Vec::new(),
    };
    paths.iter().try_for_each(|path| run(arguments, &request(path)))
}

fn parse(arguments: &Arguments) -> Result<Request, String> {
    let is_letters =
        |(index, word): &(usize, &std::ffi::OsString)| *index == 0 || word.as_encoded_bytes().starts_with(b"-");
    let (flags, paths): (Vec<_>, Vec<_>) = arguments.words.iter().enumerate().partition(is_letters);
    let mut letters = String::new();
    for flag in flags.iter().map(|(_, flag)| flag.to_string_lossy()) {
        let more = flag.strip_prefix('-').unwrap_or(&flag);
        if let Some(unknown) = more.chars().find(|&letter| !OPERATIONS.contains(letter) && !MODIFIERS.contains(letter))
        {
            return Err(format!("invalid option '{}'", if unknown == '-' { flag.to_string() } else { unknown.into() }));
        }
        letters += more;
    }
    let operation = match OPERATIONS.chars().filter(|&it| letters.contains(it)).collect::<Vec<_>>()[..] {
        [operation] => operation,
        [] if letters.contains('s') => 's',
        _ => return Err("give one operation, such as `rcs`".into()),
    };
    let mut paths = paths.into_iter().map(|(_, path)| PathBuf::from(path));
    Ok(Request { operation, letters, archive: paths.next().ok_or("give an archive")?, names: paths.collect() })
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
        'd' => {
            let deleted: HashSet<usize> = find_all(request, &members)?.into_iter().collect();
            request.names.iter().try_for_each(|name| request.tell('d', name))?;
            members = (0..members.len()).filter(|index| !deleted.contains(index)).map(|index| members[index]).collect();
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
    for (path, bytes) in request.names.iter().zip(contents) {
        let member = Member { name: member_name(path), bytes };
        let place = places.get_mut(member.name).and_then(VecDeque::pop_front);
        match place {
            Some(index) => members[index] = member,
            None => members.push(member),
        }
        request.tell(if place.is_some() { 'r' } else { 'a' }, path)?;
    }
    Ok(())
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
                arguments.check_output(path, [&request.archive])?;
                request.tell('x', path)?;
                files::write(path, member.bytes)
            }
        }
    })
}
