//! `tickrv test`, as it runs in other people's CI.

mod baselines;
mod manifests;
mod runner;
mod steps;

use std::process::Child;
use std::time::Duration;

use tickrv_testkit::flat_guests::{self, countdown};
use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Command, Outcome, Sandbox, sandbox};

/// A sandbox with `suite.toml` and the flat guests.
fn suite(manifest: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("suite.toml", manifest);
    flat_guests::write_all(&sandbox);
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
