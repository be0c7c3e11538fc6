//! Host calls as newlib and its libgloss make them.

use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, files_with_extension};
use tickrv_testkit::{Command, oracles, packages, repository, sandbox};

/// Only what the guest needs, since all of newlib takes half a minute to build.
const SOURCES: [(&str, &str); 7] = [
    ("errno", "errno"),
    ("misc", "fini init"),
    (
        "reent",
        "closer fstatr gettimeofdayr impure isattyr linkr lseekr openr readr reent renamer sbrkr statr unlinkr writer",
    ),
    (
        "stdio",
        "fclose fflush fgetc findfp flags fopen fputs fread fseek fseeko ftello fvwrite fwalk getc getchar makebuf puts \
         refill rename rget stdio wbuf wsetup",
    ),
    ("stdlib", "__atexit __call_atexit atexit exit malloc mlock"),
    ("string", "memchr memcpy memmove memset strcmp strlen"),
    ("syscalls", "sysclose sysfstat sysgettod sysisatty sysopen sysstat sysunlink syswrite"),
];

fn compiler(folder: &Path) -> Command {
    let includes = ["newlib/libc/include", "libgloss/riscv"].map(|it| packages::newlib().join(it));
    let flags = ["-march=rv32im", "-mabi=ilp32", "-w", "-nostdlib", "-DHAVE_INITFINI_ARRAY"];
    oracles::gnu("gcc").args(flags).args(includes.map(|it| format!("-I{}", it.display()))).dir(folder)
}

fn objects() -> Vec<PathBuf> {
    let built = cached("newlib", (SOURCES, oracles::version("riscv64-unknown-elf-gcc")), |built| {
        let (libc, gloss) = (&packages::newlib().join("newlib/libc"), packages::newlib().join("libgloss/riscv"));
        let path = |folder: &str, name: &str| libc.join(format!("{folder}/{name}.c"));
        let sources = SOURCES.iter().flat_map(|(folder, names)| names.split(' ').map(|name| path(folder, name)));
        let compile = || compiler(built).args(["-c", "-D_COMPILING_NEWLIB"]);
        compile().args(sources).args(files_with_extension(&gloss, "c")).arg(gloss.join("crt0.S")).succeed();
        for part in ["MALLOC", "FREE", "REALLOC"] {
            let flags = ["-DINTERNAL_NEWLIB".to_owned(), format!("-DDEFINE_{part}"), format!("-o{part}.o")];
            compile().args(flags).arg(path("stdlib", "mallocr")).succeed();
        }
    });
    files_with_extension(&built, "o")
}

#[test]
fn newlibs_file_calls_do_what_posix_says() {
    let sandbox = sandbox!();
    let guest = repository().join("tests/running/guest/newlib_files.c");
    compiler(sandbox.root()).arg(guest).args(objects()).args(["-lgcc", "-o", "guest.elf"]).succeed();
    for (name, text) in [("keep", "kept"), ("cut", "a long text"), ("sub/inner", "inner")] {
        sandbox.write(name, text);
    }
    std::os::unix::fs::symlink("keep", sandbox.path("link")).unwrap();
    let command = sandbox.tickrv_command().args(["run", "--allow-dir", ".", "guest.elf", "last"]);
    command.stdin("A").run().assert_stdout("last\n").assert_status(65);
}
