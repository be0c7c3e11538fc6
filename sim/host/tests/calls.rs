//! The host's side of each convention. tests/running, at the top of the repository, tries them from real guests.

use std::fs;

use tickrv_host::{AllowedFolder, Console, GuestMemory, Host, Reply, Timer};

struct Ram(Vec<u8>);

impl GuestMemory for Ram {
    fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        self.0.get(address as usize..)?.get(..length as usize)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.0.get_mut(address as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}

fn console(input: &'static [u8]) -> Console {
    Console::new(Box::new(input), Box::new(std::io::sink()), Box::new(std::io::sink()))
}

fn call(host: &mut Host, ram: &mut Ram, number: u32, [a0, a1, a2]: [u32; 3]) -> i32 {
    match host.system_call(ram, number, [a0, a1, a2, 0, 0, 0], 0) {
        Reply::Value(value) => value as i32,
        other => panic!("{other:?}"),
    }
}

fn open(host: &mut Host, name: &str, flags: u32) -> i32 {
    call(host, &mut Ram([name.as_bytes(), b"\0"].concat()), 1024, [0, flags, 0])
}

#[test]
#[cfg(unix)]
fn no_name_leaves_the_allowed_folder() {
    let top = tempfile::tempdir().unwrap();
    let (allowed, outside) = (top.path().join("allowed"), top.path().join("outside"));
    fs::create_dir_all(allowed.join("sub")).unwrap();
    fs::write(allowed.join("inside"), "in").unwrap();
    fs::write(&outside, "out").unwrap();
    std::os::unix::fs::symlink(&outside, allowed.join("link")).unwrap();
    std::os::unix::fs::symlink("..", allowed.join("up")).unwrap();

    let mut host = Host::default();
    assert_eq!(open(&mut host, allowed.join("inside").to_str().unwrap(), 0), -13);
    host.allow(AllowedFolder::open(&allowed).unwrap());
    for name in ["inside", "sub/../inside", allowed.join("inside").to_str().unwrap()] {
        assert!(open(&mut host, name, 0) > 2, "{name}");
    }
    let through_allowed = allowed.join("../outside");
    for name in ["../outside", "link", "up/outside", outside.to_str().unwrap(), through_allowed.to_str().unwrap()] {
        assert_eq!(open(&mut host, name, 0), -13, "{name}");
        assert_eq!(open(&mut host, name, 0x601), -13, "{name}");
    }
    assert_eq!(fs::read(&outside).unwrap(), b"out");
}

#[test]
fn newlibs_and_linuxs_open_flags_both_work() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = Host::default();
    host.allow(AllowedFolder::open(folder.path()).unwrap());
    for (flags, expected) in [(0x601, "x"), (0x209, "xx"), (0x441, "xxx"), (0x241, "x")] {
        let handle = open(&mut host, "f", flags) as u32;
        assert_eq!(call(&mut host, &mut Ram(b"x".into()), 64, [handle, 0, 1]), 1);
        assert_eq!(fs::read_to_string(folder.path().join("f")).unwrap(), expected);
    }
}

#[test]
fn input_comes_a_line_at_a_time_and_a_bad_buffer_consumes_none() {
    let (mut host, mut ram) = (Host::new(console(b"one\ntwo"), 1), Ram(vec![0; 16]));
    let counts = [17, 16, 16, 16].map(|length| call(&mut host, &mut ram, 63, [0, 0, length]));
    assert_eq!(counts, [-14, 4, 3, 0]);
}

#[test]
fn no_address_or_length_panics() {
    let edges = [0, 1, 60, 64, 0x7fff_ffff, 0xffff_fff8, u32::MAX];
    let mut host = Host::default();
    for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
        let ram = || Ram([a, b].repeat(8).into_iter().flat_map(u32::to_le_bytes).collect());
        for number in 0..1100 {
            host.system_call(&mut ram(), number, [a, b, b, a, 0, 0], u64::MAX);
            host.semihost(&mut ram(), number, a, u64::MAX);
        }
        host.htif(&mut ram(), u64::from(a) << 32 | u64::from(b), 0);
    }
    assert_eq!(host.system_call(&mut Ram(vec![]), 9999, [0; 6], 0), Reply::Unknown);
    assert_eq!(host.htif(&mut Ram(vec![]), 1 << 33 | 1, 0), Reply::Exit(1));
    assert_eq!(host.htif(&mut Ram(vec![]), u64::MAX, 0), Reply::Exit(-1));
}

#[test]
fn the_timer_fires_on_the_first_cycle_at_which_it_is_pending() {
    let mut timer = Timer::new(10);
    timer.set_mtime(100, 25);
    timer.mtimecmp = 103;
    assert_eq!(timer.fires_at(27), Some(50));
    assert!(!timer.is_pending(49) && timer.is_pending(50));
    assert_eq!(timer.fires_at(77), Some(77));
    timer.mtimecmp = 0xffff_ffff << 32;
    assert_eq!(timer.fires_at(27), None);
    assert_eq!(Timer::new(1).fires_at(0), None);
}
