//! Runs a search in a process of its own under a cap on memory, and starts another if that dies or hangs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tickrv_testkit::{Sandbox, cache, repository, thorough};

use crate::Target;
use crate::search::{PROGRESS, search};

/// In CPU seconds, so that a busy machine neither shortens a campaign nor seems to hang.
const THOROUGH_SECONDS: f64 = 300.0;
const HANG_SECONDS: f64 = 20.0;
/// After this many processes have died or hung, there is enough to look into.
const MOST_PROCESSES: usize = 10;
/// That of a program's main thread.
const STACK_BYTES: usize = 8 << 20;
/// Set for a searching process: the folder for what it finds.
const FOLDER: &str = "TICKRV_FUZZ_FOLDER";
const SEED: &str = "TICKRV_FUZZ_SEED";

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    Some(std::env::var(name).ok()?.parse().ok().unwrap_or_else(|| panic!("{name} cannot be read")))
}

pub fn campaign(name: &'static str, make: fn() -> Target, address_space: u64) {
    if let Some(folder) = setting::<PathBuf>(FOLDER) {
        let work = move || search(with_past_faults(name, make()), &folder, setting(SEED));
        return std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
    }
    let seconds = setting("TICKRV_FUZZ_SECONDS").unwrap_or(if thorough() { THOROUGH_SECONDS } else { 0.0 });
    let findings = Sandbox::new();
    let (mut used, mut inputs) = (0.0, 0);
    for seed in (setting(SEED).unwrap_or(1_u64)..).take(MOST_PROCESSES) {
        let (time, count) =
            watch(name, address_space, findings.root(), (seconds > 0.0).then_some((seed, seconds - used)));
        (used, inputs) = (used + time, inputs + count);
        if used >= seconds || count == 0 {
            break;
        }
    }
    println!("{name}: {inputs} inputs in {used:.0} CPU seconds");
    let faults = keep_faults(findings.root(), &cache::root().join("fuzz").join(name));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Inputs that once showed a fault are tried on every run.
fn with_past_faults(name: &str, mut target: Target) -> Target {
    let entries = repository().join("tests/fuzz/fixed").join(name).read_dir().into_iter().flatten();
    target.seeds.extend(entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()));
    target
}

/// Gives the CPU seconds that one process used, and how many inputs it tried.
fn watch(name: &str, address_space: u64, folder: &Path, seed_and_seconds: Option<(u64, f64)>) -> (f64, u64) {
    let empty = Sandbox::new();
    let log = File::create(folder.join("log")).unwrap();
    let _ = fs::remove_file(folder.join(PROGRESS));
    let mut command = Command::new("prlimit");
    command.args([&format!("--as={address_space}"), "--core=0"]).arg(std::env::current_exe().unwrap()).args([
        "--exact",
        name,
        "--nocapture",
    ]);
    command.env(FOLDER, folder).env_remove(SEED).envs(seed_and_seconds.map(|(seed, _)| (SEED, seed.to_string())));
    command.current_dir(empty.root()).env("TMPDIR", empty.root()).env("RUST_BACKTRACE", "0");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().expect("prlimit");

    let (mut time, mut since, mut last) = (0.0, 0.0, 0);
    let cause = loop {
        std::thread::sleep(Duration::from_millis(100));
        time = cpu_seconds(child.id()).unwrap_or(time);
        if let Some(status) = child.try_wait().unwrap() {
            let log = fs::read_to_string(folder.join("log")).unwrap_or_default();
            break (!status.success()).then(|| format!("{status}: {:.600}", log.trim()));
        }
        let (count, _) = progress(folder);
        if count != last {
            (last, since) = (count, time);
            if seed_and_seconds.is_some_and(|(_, seconds)| time >= seconds) {
                break None;
            }
        } else if time - since > HANG_SECONDS {
            break Some(format!("no answer in {HANG_SECONDS} CPU seconds"));
        }
    };
    let _ = child.kill().and_then(|()| child.wait());
    let (count, input) = progress(folder);
    if let Some(cause) = cause {
        let path = folder.join(format!("fault-{}-{count}", seed_and_seconds.map_or(0, |(seed, _)| seed)));
        fs::write(&path, input).and_then(|()| fs::write(path.with_extension("txt"), cause)).unwrap();
    }
    (time, count)
}

fn progress(folder: &Path) -> (u64, Vec<u8>) {
    let record = fs::read(folder.join(PROGRESS)).unwrap_or_default();
    let Some(([count, length], _)) = record.as_chunks().0.split_first_chunk() else { return (0, Vec::new()) };
    (u64::from_le_bytes(*count), record[16..].iter().take(u64::from_le_bytes(*length) as usize).copied().collect())
}

/// User and system time are the 14th and 15th fields, in hundredths of a second.
fn cpu_seconds(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields = status.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(fields.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0)
}

/// Copies each fault's input to `kept`, and gives its path and its cause.
fn keep_faults(folder: &Path, kept: &Path) -> Vec<String> {
    let notes = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let faults = notes.filter(|path| path.extension().is_some()).map(|note| {
        let copy = kept.join(note.file_stem().unwrap());
        fs::create_dir_all(kept).and_then(|()| fs::copy(note.with_extension(""), &copy)).unwrap();
        format!("{}\n    {}", copy.display(), fs::read_to_string(note).unwrap())
    });
    faults.collect()
}
