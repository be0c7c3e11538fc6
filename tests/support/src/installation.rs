//! The command, the C library and the Python package, laid out as their installers leave them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::cache::{cached, entries, fingerprint};
use crate::{Command, Sandbox, on_file, packages, repository};

/// It is made of what Cargo has built for the running test or benchmark, which takes no further build.
pub struct Installation {
    pub prefix: PathBuf,
}

impl Installation {
    pub fn of(tickrv: &Path) -> Self {
        let library = |name: &str| env::current_exe().expect("the test's path").with_file_name(name);
        let (c, python, package) =
            (library("libtickrv_c.so"), library("libtickrv_python.so"), repository().join("bindings/python/tickrv"));
        // Links keep it small, and up to date with each build.
        let sources =
            ["scripts/install.sh", "bindings/c/tickrv.pc.in", "bindings/c/tickrv.h", "bindings/c/tickrv_lockstep.sv"];
        let files: Vec<PathBuf> =
            entries(&package).into_iter().filter(|it| it.is_file() && it.extension() != Some("so".as_ref())).collect();
        let key = (tickrv, &c, &files, sources.map(|name| fingerprint(&repository().join(name))));
        let prefix = cached("installation", key, |prefix| {
            let link = |target: &Path, name: &Path| {
                let path = prefix.join(name);
                _ = fs::remove_file(&path);
                on_file(&path, fs::create_dir_all(path.parent().expect("a folder")));
                on_file(&path, std::os::unix::fs::symlink(target, &path));
            };
            Command::new(repository().join("scripts/install.sh")).args([prefix, tickrv, &c]).succeed();
            link(tickrv, "bin/tickrv".as_ref());
            link(&c, "lib/libtickrv.so.1".as_ref());
            link(tickrv, "python/tickrv/_bin/tickrv".as_ref());
            link(&python, "python/tickrv/_native.abi3.so".as_ref());
            files
                .iter()
                .for_each(|file| link(file, &Path::new("python/tickrv").join(file.file_name().expect("a name"))));
        });
        Self { prefix }
    }

    /// Lets a command find all of it, and pytest, NumPy and cocotb.
    pub fn reach(&self, command: Command) -> Command {
        let (tools, others) = (packages::python_tools(), env::var_os("PATH").unwrap_or_default());
        let path = env::join_paths([self.prefix.join("bin")].into_iter().chain(env::split_paths(&others)));
        command
            .env("PATH", path.expect("a path"))
            .env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig"))
            .env("PYTHONPATH", env::join_paths([self.prefix.join("python"), tools]).expect("a path"))
            .env("PYTHONPYCACHEPREFIX", crate::cache::root().join("python-bytecode"))
            .env("TICKRV_CACHE_DIR", self.prefix.join("cache"))
    }

    /// What pkg-config says of the library.
    pub fn pkg_config(&self, options: &[&str]) -> String {
        let command = Command::new("pkg-config").env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig"));
        command.args(options).arg("tickrv").succeed().stdout().trim().to_owned()
    }

    /// Builds a C program on the library, with warnings as errors.
    pub fn compile(&self, source: &Path, output: &Path) {
        let flags = self.pkg_config(&["--cflags", "--libs"]);
        let compiler =
            Command::new("cc").args(["-O2", "-Wall", "-Wextra", "-Werror", "-pthread", "-o"]).args([output, source]);
        compiler.args(flags.split(' ')).arg("-lm").succeed();
    }
}

/// A git repository that holds the tracked files as they are now.
pub fn checkout() -> Sandbox {
    let copy = Sandbox::new();
    let files = Command::new("git").dir(repository()).args(["ls-files", "-z"]).succeed().stdout();
    for name in files.split_terminator('\0').filter(|name| repository().join(name).is_file()) {
        copy.write(name, fs::read(repository().join(name)).unwrap());
    }
    let identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";
    for words in ["init -q".to_owned(), "add -A".to_owned(), format!("{identity} commit -qm copy")] {
        copy.command("git").args(words.split(' ')).succeed();
    }
    copy
}
