//! Finds an installed picolibc, and the variant of it that suits a target.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Libc, Options, Target};

const VARIABLE: &str = "TICKRV_PICOLIBC";
const PREFIXES: [&str; 3] = ["/usr/lib/picolibc", "/usr/local/lib/picolibc", "/usr/local/picolibc"];
const TRIPLES: [&str; 2] = ["riscv32-unknown-elf", "riscv64-unknown-elf"];
/// The headers of C and POSIX that it has and ours lacks.
const FURTHER_HEADERS: &str = "complex.h cpio.h dirent.h fnmatch.h glob.h grp.h iconv.h langinfo.h libgen.h pwd.h regex.h \
    sched.h search.h sys/queue.h sys/select.h sys/wait.h tar.h threads.h wchar.h wctype.h";

pub struct Picolibc {
    pub headers: PathBuf,
    pub libraries: PathBuf,
    pub archives: Vec<PathBuf>,
    /// Its own, under `--specs=picolibc.specs`, as are the flags.
    pub start_up: Option<PathBuf>,
    pub link_flags: Vec<OsString>,
}

pub fn find(target: &Target, options: &Options) -> Result<Picolibc> {
    let roots: Vec<PathBuf> = match std::env::var_os(VARIABLE) {
        Some(root) => vec![root.into()],
        None => PREFIXES.iter().flat_map(|prefix| TRIPLES.map(|triple| Path::new(prefix).join(triple))).collect(),
    };
    let Some((root, variant)) = roots.iter().find_map(|root| Some((root, best_variant(&root.join("lib"), target)?)))
    else {
        return Err(Diagnostic::error(format!("found no picolibc for {} and {}", target.arch(), target.abi))
            .with_note("on Debian and Ubuntu, `apt install picolibc-riscv64-unknown-elf`")
            .with_note(format!(
                "for one installed elsewhere, set {VARIABLE} to the folder of its `include` and `lib`"
            )));
    };
    // libc.a has the mathematics too.
    let (mut archives, mut start_up, mut link_flags) = (vec![variant.join("libc.a")], None, Vec::new());
    if let Some(specs) = &options.picolibc_specs {
        archives.extend(specs.system_library.iter().map(|name| variant.join(format!("lib{name}.a"))));
        start_up = Some(variant.join(specs.start_up.as_ref().map_or("crt0.o".into(), |name| format!("crt0-{name}.o"))));
        link_flags.extend(["--gc-sections".into(), "-L".into(), root.join("lib").into()]);
        link_flags.extend(printf_choice(options));
        link_flags.extend((!options.no_machine_script).then(|| "-Tpicolibc.ld".into()));
    } else {
        // It gives the guest files and clocks.
        archives.extend(Some(variant.join("libsemihost.a")).filter(|path| path.is_file()));
    }
    Ok(Picolibc { headers: root.join("include"), libraries: variant, archives, start_up, link_flags })
}

/// Adds advice to a failure if the compiler's `messages` name a header that only picolibc has.
pub fn advise(options: &Options, messages: &str, error: Diagnostic) -> Diagnostic {
    let mut words = messages.split([' ', '\n', '`', '\'', ':']);
    match words.find(|&word| FURTHER_HEADERS.split(' ').any(|header| header == word)) {
        Some(header) if options.libc == Libc::Builtin && !options.no_standard_headers => error.with_note(format!(
            "tickrv's small C library has no <{header}>; `--libc picolibc` builds with a full C library"
        )),
        _ => error,
    }
}

/// picolibc has several `printf`s and `scanf`s, and a macro on the command line chooses at link time.
fn printf_choice(options: &Options) -> impl Iterator<Item = OsString> {
    let is_defined = |kind: &str| options.compile_flags.contains(&format!("PICOLIBC_{kind}_PRINTF_SCANF").into());
    let chosen = [("FLOAT", 'f'), ("DOUBLE", 'd'), ("INTEGER", 'i')].into_iter().filter(move |(it, _)| is_defined(it));
    chosen
        .flat_map(|(_, letter)| ["vfprintf", "vfscanf"].map(|name| format!("--defsym={name}=__{letter}_{name}").into()))
}

/// The variant that uses no extension that the target lacks, and the most valuable of those that it has.
fn best_variant(libraries: &Path, target: &Target) -> Option<PathBuf> {
    let variants = libraries.read_dir().ok()?.flatten().filter_map(|entry| {
        let used = target.isa.parse_arch(entry.file_name().to_str()?).ok()?;
        let folder = entry.path().join(target.abi.name());
        let worth = ["d", "f", "zfinx", "m", "zmmul", "zca", "a"].map(|name| target.isa.has(used, name));
        (target.can_run(used) && folder.join("libc.a").is_file()).then(|| (worth, used.iter().count(), folder))
    });
    variants.max().map(|(.., folder)| folder)
}
