//! How an object tells the link that its `main` has no parameters.
//!
//! Fetching the command line costs bytes and cycles, which such a program is spared. Only the compiler knows, and it
//! may run long before the link, so it leaves an empty section that linkers drop. Any other `main` gets its arguments.

use elf::ElfBytes;
use elf::endian::LittleEndian;
use tickrv_ir::Module;

const SECTION: &str = ".tickrv.main_void";

/// Follows a source, for another toolchain's compiler, which accepts it only if `main` is declared with `(void)`.
pub const PROBE: &str = "\
_Static_assert(__builtin_types_compatible_p(__typeof__(main), __typeof__(main())(void))
    && !__builtin_types_compatible_p(__typeof__(main), __typeof__(main())(int, char **)), \"\");
";

pub fn applies_to(module: &Module) -> bool {
    let main = module.find("main").and_then(|id| module[id].function());
    main.is_some_and(|main| main.signature.params.is_empty())
}

/// The line that adds the section to an object.
pub fn assembly() -> String {
    format!("\n.section {SECTION},\"e\"\n")
}

pub fn is_in(object: &[u8]) -> bool {
    let elf = ElfBytes::<LittleEndian>::minimal_parse(object);
    elf.is_ok_and(|elf| elf.section_header_by_name(SECTION).is_ok_and(|section| section.is_some()))
}
