//! Finds an installed picolibc, and the variant of it that suits a target.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::Target;

const VARIABLE: &str = "TICKRV_PICOLIBC";
const PREFIXES: [&str; 3] = ["/usr/lib/picolibc", "/usr/local/lib/picolibc", "/usr/local/picolibc"];
const TRIPLES: [&str; 2] = ["riscv32-unknown-elf", "riscv64-unknown-elf"];

pub struct Picolibc {
    pub headers: PathBuf,
    pub archives: Vec<PathBuf>,
}

pub fn find(target: &Target) -> Result<Picolibc> {
    let roots: Vec<PathBuf> = match std::env::var_os(VARIABLE) {
        Some(root) => vec![root.into()],
        None => PREFIXES.iter().flat_map(|prefix| TRIPLES.map(|triple| Path::new(prefix).join(triple))).collect(),
    };
    let Some((root, variant)) = roots.iter().find_map(|root| Some((root, best_variant(&root.join("lib"), target)?)))
    else {
        return Err(Diagnostic::error(format!("found no picolibc for {} and {}", target.isa(), target.abi()))
            .with_note("on Debian and Ubuntu, `apt install picolibc-riscv64-unknown-elf`")
            .with_note(format!(
                "for one installed elsewhere, set {VARIABLE} to the folder of its `include` and `lib`"
            )));
    };
    // libc.a has the mathematics too. The semihosting library gives the guest files and clocks.
    let archives = ["libc.a", "libsemihost.a"].map(|name| variant.join(name));
    Ok(Picolibc { headers: root.join("include"), archives: archives.into_iter().filter(|it| it.is_file()).collect() })
}

/// The variant that uses no extension that the target lacks, and the most valuable of those that it has.
fn best_variant(libraries: &Path, target: &Target) -> Option<PathBuf> {
    let variants = libraries.read_dir().ok()?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let letters = name.strip_prefix("rv32i")?;
        let folder = entry.path().join(target.abi());
        let fits = letters.chars().all(|letter| target.has(letter)) && folder.join("libc.a").is_file();
        fits.then(|| (['f', 'm', 'c', 'a'].map(|letter| letters.contains(letter)), folder))
    });
    variants.max().map(|(_, folder)| folder)
}
