//! No call that takes a file's name reaches anything outside the allowed folder.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tickrv_host::{AllowedFolder, GuestMemory, Host, Reply};

/// A block of arguments at 0, and two names.
struct Ram(Vec<u8>);

const NAMES: [u32; 2] = [0x100, 0x600];

impl GuestMemory for Ram {
    fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        self.0.get(address as usize..)?.get(..length as usize)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.0.get_mut(address as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}

fn ram(names: [&str; 2], block: &[u32]) -> Ram {
    let mut ram = Ram(vec![0; 0x1000]);
    ram.write(0, &block.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>()).unwrap();
    NAMES.into_iter().zip(names).for_each(|(address, name)| ram.write(address, name.as_bytes()).unwrap());
    ram
}

fn worked(reply: Reply) -> bool {
    matches!(reply, Reply::Value(value) if value as i32 >= 0)
}

fn rename(host: &mut Host, from: &str, to: &str) -> bool {
    let block = [NAMES[0], from.len() as u32, NAMES[1], to.len() as u32];
    worked(host.semihost(&mut ram([from, to], &block), 0x0f, 0, 0))
}

/// Whether each call that opens or looks at `name`, and so follows a link, works: by all three conventions.
fn uses(host: &mut Host, name: &str) -> Vec<bool> {
    let (at, names) = (NAMES[0], [name, ""]);
    let mut calls = vec![
        (1033, [at, 0, 0]),
        (1038, [at, 0x800, 0]),
        (48, [-2_i32 as u32, at, 0]),
        (79, [-2_i32 as u32, at, 0x800]),
    ];
    for flags in [0, 2, 0x601, 0x209, 0x241] {
        calls.extend([(1024, [at, flags, 0]), (56, [-100_i32 as u32, at, flags])]);
    }
    let mut results = Vec::new();
    for (number, [a0, a1, a2]) in calls {
        results.push(worked(host.system_call(&mut ram(names, &[]), number, [a0, a1, a2, 0, 0, 0], 0)));
        let [a2, a3] = if number < 1024 { [name.len() as u32 + 1, a2] } else { [a2, 0] };
        let mut proxied = ram(names, &[0, 0, number, 0, a0, 0, a1, 0, a2, 0, a3]);
        host.htif(&mut proxied, 8, 0);
        results.push(proxied.0[11] < 0x80);
    }
    let opens = (0..12).map(|mode| worked(host.semihost(&mut ram(names, &[at, mode, name.len() as u32]), 1, 0, 0)));
    results.into_iter().chain(opens).collect()
}

fn link_and_remove(host: &mut Host, name: &str) {
    host.semihost(&mut ram([name, ""], &[NAMES[0], name.len() as u32]), 0x0e, 0, 0);
    let (at, other, here) = (NAMES[0], NAMES[1], -2_i32 as u32);
    let links = [(1025, [at, other, 0]), (1025, [other, at, 0]), (1030, [at, 0, 0])];
    for (number, [a0, a1, a2]) in
        links.into_iter().chain([(35, [here, at, 0]), (35, [here, at, 8]), (1026, [at, 0, 0])])
    {
        host.system_call(&mut ram([name, "sub/deep/file"], &[]), number, [a0, a1, a2, 0, 0, 0], 0);
    }
}

/// `allowed`, with links of every kind, beside `allowed-not` and `secret`.
fn folders() -> (tempfile::TempDir, Host) {
    let top = tempfile::tempdir().unwrap();
    let path = |name: &str| top.path().join(name);
    for name in ["allowed/sub/deep/file", "allowed/file", "allowed-not/secret", "secret"] {
        fs::create_dir_all(path(name).parent().unwrap()).and_then(|()| fs::write(path(name), name)).unwrap();
    }
    let links = [("up", ".."), ("out", "../secret"), ("chain", "out"), ("dangling", "../new"), ("in", "sub/deep")];
    for (name, target) in links.into_iter().chain([("sub/deep/back", "../../file"), ("self", ".")]) {
        symlink(target, path("allowed").join(name)).unwrap();
    }
    symlink(path("secret"), path("allowed/absolute")).unwrap();
    let mut host = Host::default();
    host.allow(AllowedFolder::open(&path("allowed")).unwrap());
    (top, host)
}

fn outside(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("allowed"));
    let entries =
        |path: PathBuf| if path.is_dir() { outside(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    paths.flat_map(entries).collect()
}

#[test]
fn neither_dots_nor_links_lead_out() {
    let relative = "../secret ../new .. ./../secret sub/../../secret sub//..//../secret ../allowed-not/secret \
        up up/secret up/new out out/ chain dangling absolute self/../secret in/../../../secret ../secret\0/../allowed/file";
    let absolute = "secret new allowed-not/secret allowed/../secret allowed/up/secret allowed/out allowed//../new";
    for (name, is_absolute) in relative.split(' ').map(|it| (it, false)).chain(absolute.split(' ').map(|it| (it, true)))
    {
        let (top, mut host) = folders();
        let name = if is_absolute { format!("{}/{name}", top.path().display()) } else { name.to_owned() };
        let before = outside(top.path());
        assert!(!uses(&mut host, &name).contains(&true), "{name}");
        assert!(!rename(&mut host, &name, "taken"), "{name}");
        // These two may replace or remove a link, which is inside, but never what it points at.
        rename(&mut host, "file", &name);
        link_and_remove(&mut host, &name);
        assert_eq!(outside(top.path()), before, "{name}");
    }
}

#[test]
fn dots_and_links_that_stay_inside_work() {
    for name in ["file", "sub/../file", "in/file", "in/back", "self/file"] {
        assert!(!uses(&mut folders().1, name).contains(&false), "{name}");
    }
    assert!(rename(&mut folders().1, "file", "in/moved"));
}

/// The host follows links when it writes its reports, so the guest must not choose where one lies or leads.
#[test]
fn the_guest_cannot_move_a_link() {
    let (_top, mut host) = folders();
    assert!(!rename(&mut host, "out", "report.json"));
    assert!(!rename(&mut host, "sub/deep/back", "report.json"));
    assert!(!rename(&mut host, "sub/deep", "deep"));
    assert!(!worked(host.system_call(
        &mut ram(["out", "report.json"], &[]),
        1025,
        [NAMES[0], NAMES[1], 0, 0, 0, 0],
        0
    )));
}
