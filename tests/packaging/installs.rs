//! Each way of installing gives a binary that works with the checkout gone.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tickrv_testkit::serde_json::{self, Value};
use tickrv_testkit::{Command, Sandbox, checkout, repository, sandbox, thorough};

fn cargo(folder: &Path) -> Command {
    Command::new(env!("CARGO")).dir(folder).time_limit(Duration::from_secs(3600))
}

fn packages(checkout: &Path) -> Vec<Value> {
    let metadata = cargo(checkout).args(["metadata", "--no-deps", "--format-version=1"]).succeed().stdout();
    serde_json::from_str::<Value>(&metadata).unwrap()["packages"].as_array().unwrap().clone()
}

/// A second binary makes `cargo install --git` ask which package is meant, and a dependency with no version stops
/// `cargo package`.
#[test]
fn the_workspace_has_one_binary_and_versions_on_its_dependencies() {
    let mut binaries = Vec::new();
    for package in packages(repository()) {
        let list = |key: &str| package[key].as_array().unwrap().iter();
        binaries.extend(list("targets").filter(|it| it["kind"][0] == "bin").map(|it| it["name"].clone()));
        let unversioned = list("dependencies").find(|it| it["kind"] != "dev" && it["req"] == "*");
        assert!(unversioned.is_none() || !package["publish"].is_null(), "{}: {unversioned:?}", package["name"]);
    }
    assert_eq!(binaries, ["tickrv"]);
}

/// The unpacked crates, as a workspace in which they stand in for the registry's copies of each other.
fn crates(checkout: &Path) -> Sandbox {
    let (unpacked, scratch) = (Sandbox::new(), Sandbox::new());
    cargo(checkout)
        .args(["package", "--workspace", "--locked", "--no-verify", "--target-dir"])
        .arg(scratch.root())
        .succeed();
    let mut patches = String::from("[patch.crates-io]\n");
    for package in packages(checkout).iter().filter(|package| package["publish"].is_null()) {
        let [name, version] = ["name", "version"].map(|key| package[key].as_str().unwrap());
        fs::create_dir(unpacked.path(name)).unwrap();
        let file = scratch.path(format!("package/{name}-{version}.crate"));
        unpacked.command("tar").args(["--strip-components=1", "-C", name, "-xzf"]).arg(file).succeed();
        if name != "tickrv" {
            patches += &format!("{name} = {{ path = \"{name}\" }}\n");
        }
    }
    unpacked.write(".cargo/config.toml", patches);
    unpacked
}

/// Installs from `source`, removes it, and runs the main job with an empty home and an empty `PATH`.
fn install_and_run(source: Sandbox, arguments: &[&str]) {
    // The three installs share their dependencies.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("install");
    let root = Sandbox::new();
    let install = cargo(source.root()).arg("install").args(arguments).arg("--target-dir").arg(target);
    install.arg("--root").arg(root.root()).succeed();
    drop(source);

    let empty = Sandbox::with_tickrv(&root.path("bin/tickrv"));
    let bare = ["HOME", "XDG_CACHE_HOME", "TICKRV_CACHE_DIR", "PATH"];
    let command = bare.into_iter().fold(empty.tickrv_command(), |command, name| command.env(name, root.path("none")));
    command.args(["nbody", "--json", "report.json"]).succeed();
    assert_eq!(empty.json("report.json")["passed"], true);
}

/// Three release builds, so only `make verify` makes them.
#[test]
fn installs_from_a_path_from_git_and_from_crates_run_nbody() {
    let source = checkout();
    // What the binary embeds must be in its crate, which is cheap to see.
    let listed = cargo(source.root()).args(["package", "--list", "-p", "tickrv"]).succeed().stdout();
    let firmware = source.command("git").args(["ls-files", "firmware"]).succeed().stdout();
    assert_eq!(firmware.lines().find(|file| !listed.lines().any(|line| line == *file)), None);
    if !thorough() {
        return;
    }
    let (unpacked, in_git) = (crates(source.root()), checkout());
    let url = format!("file://{}", in_git.root().display());
    install_and_run(source, &["--locked", "--path", "."]);
    install_and_run(in_git, &["--locked", "--git", &url]);
    // The packaged lock file names the sister crates by the registry, so Cargo must be free to rewrite it.
    cargo(&unpacked.path("tickrv")).args(["metadata", "--format-version=1"]).succeed();
    install_and_run(unpacked, &["--locked", "--path", "tickrv"]);
}

/// Rust's own RISC-V targets are not installed, so the host's stands in: its "linker" hands over a guest.
#[test]
fn cargo_run_goes_through_the_runner_with_its_arguments_and_status() {
    let sandbox = sandbox!();
    let source = "#include <stdio.h>\nint main(int count, char **words) { puts(words[2]); return count; }";
    sandbox.write("guest.c", source);
    sandbox.tickrv(["build", "guest.c", "-o", "guest.elf"]).assert_success();
    sandbox.write("link", "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift; done\ncp \"$GUEST\" \"$2\"\n");
    sandbox.command("chmod").args(["+x", "link"]).succeed();
    sandbox.write("Cargo.toml", "[package]\nname = 'guest'\nedition = '2024'\n");
    sandbox.write("src/main.rs", "fn main() {}");
    let runner = format!("runner = [{:?}, 'run']", tickrv_testkit::tickrv_path!());
    sandbox.write(".cargo/config.toml", format!("[target.'cfg(all())']\n{runner}\nlinker = './link'\n"));
    let run = cargo(sandbox.root()).env("GUEST", sandbox.path("guest.elf")).env("CARGO_TARGET_DIR", "target");
    run.args(["run", "--", "one", "--help"]).run().assert_status(3).assert_stdout("--help\n");
}
