//! tickrv in other people's CI: `tickrv test`, installing, limits, untidy files, failing disks, and the manual.

mod baselines;
mod limits;
mod manifests;
mod manual;
mod outputs;
mod packaging;
mod runner;
mod saved_files;
mod shell;
mod untrusted;

use std::process::Child;
use std::time::Duration;

use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Command, Outcome, Sandbox, sandbox};

/// A flat image for `fpga`: `turns` turns of a loop, then an exit with `status`.
fn countdown(turns: u32, status: u32) -> Vec<u8> {
    let load = |register: u32, value: u32| value << 20 | register << 7 | 0x13;
    let (decrement, branch, ecall) = (0xfff2_8293, 0xfe02_9ee3, 0x73);
    [load(5, turns), decrement, branch, load(10, status), load(17, 93), ecall].map(u32::to_le_bytes).concat()
}

/// A sandbox with `suite.toml` and these guests: `pass.bin`, `three.bin`, `trap.bin`, and `busy.bin`, which never ends.
fn suite(manifest: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("suite.toml", manifest);
    sandbox.write("pass.bin", countdown(10, 0));
    sandbox.write("three.bin", countdown(10, 3));
    sandbox.write("trap.bin", [0xff; 4]);
    sandbox.write("busy.bin", [0x0012_8293, 0xffdf_f06f].map(u32::to_le_bytes).concat());
    sandbox
}

/// `words` is split at spaces.
#[track_caller]
fn tickrv(sandbox: &Sandbox, words: &str) -> Outcome {
    sandbox.tickrv(words.split(' '))
}

/// One key of each entry of the JSON results.
fn column(results: &Value, key: &str) -> Vec<Value> {
    results["tests"].as_array().unwrap().iter().map(|test| test[key].clone()).collect()
}

#[track_caller]
fn wait_for<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let found = (0..6000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        probe()
    });
    found.expect("it happens within a minute")
}

/// A process that is killed if the test fails.
struct Running(Child);

impl Running {
    fn start(command: Command) -> Self {
        let nowhere = std::process::Stdio::null;
        Self(command.into_std().stdin(nowhere()).stdout(nowhere()).stderr(nowhere()).spawn().unwrap())
    }

    fn status(&mut self) -> std::process::ExitStatus {
        wait_for(|| self.0.try_wait().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn signal(name: &str, process: u32) {
    Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).succeed();
}
