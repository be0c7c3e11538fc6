//! Turns the operands and encodings that relocations touch into constants, so that a link need not parse the
//! instruction descriptions.

use std::collections::BTreeMap;
use std::path::Path;

use tickrv_isa::{Isa, Operand};

const OPERANDS: [&str; 10] = ["rd", "rs1", "imm", "simm", "uimm", "branch", "jump", "c_uimm", "c_branch", "c_jump"];
const INSTRUCTIONS: [&str; 9] = ["addi", "flw", "jal", "jalr", "c.addi", "c.j", "c.jal", "c.li", "c.lui"];

fn main() {
    let isa = Isa::standard();
    let mut code = String::new();
    for name in OPERANDS {
        let operand = isa.operands.iter().find(|operand| operand.name == name).expect("a standard operand");
        code += &format!("pub const {}: Field = {};\n", name.to_uppercase(), field(operand));
    }
    for name in INSTRUCTIONS {
        let pattern = isa.instruction(isa.instruction_named(name).expect("a standard instruction")).pattern;
        code += &format!("pub const {}: u32 = {pattern:#x};\n", name.to_uppercase().replace('.', "_"));
    }
    let folder = std::env::var_os("OUT_DIR").expect("Cargo names the output folder");
    std::fs::write(Path::new(&folder).join("encodings.rs"), code).expect("a writable output folder");
    println!("cargo::rerun-if-changed=build.rs");
}

fn field(operand: &Operand) -> String {
    let mut bits_by_rotation = BTreeMap::<u32, u32>::new();
    for bit in (0..32).filter(|bit| operand.scatter(1 << bit) != 0) {
        let rotation = (32 + operand.scatter(1 << bit).trailing_zeros() - bit) % 32;
        *bits_by_rotation.entry(rotation).or_default() |= 1 << bit;
    }
    let moves: Vec<(u32, u32)> = bits_by_rotation.into_iter().collect();
    let ((least, greatest), mask, step) = (operand.range(), operand.mask(), 1 << operand.shift);
    format!("Field {{ moves: &{moves:?}, mask: {mask:#x}, least: {least}, greatest: {greatest}, step: {step} }}")
}
