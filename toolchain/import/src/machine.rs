//! A machine file in the making. Every name in it has been through [`identifier`], so the input cannot add keys or code.

use std::collections::HashSet;
use std::fmt;

#[derive(Default)]
pub struct MachineText {
    pub name: String,
    /// Lines of top-level keys, and then whole tables.
    pub keys: Vec<String>,
    pub tables: Vec<String>,
    pub gaps: Vec<String>,
}

impl fmt::Display for MachineText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Made by `tickrv machine import`.")?;
        self.gaps.iter().try_for_each(|gap| writeln!(f, "# - {gap}"))?;
        writeln!(f, "format = 1\nname = \"{}\"", self.name)?;
        self.keys.iter().try_for_each(|key| writeln!(f, "{key}"))?;
        self.tables.iter().try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl MachineText {
    pub fn add_memory(&mut self, name: &str, base: u32, size: u64, more: &str) {
        self.tables.push(format!("[[memory]]\nname = \"{name}\"\nbase = {base:#010x}\nsize = {size:#x}\n{more}"));
    }

    pub fn add_device(&mut self, name: &str, base: u32, more: &str) {
        self.tables.push(format!("[[device]]\nname = \"{name}\"\nbase = {base:#010x}\n{more}"));
    }
}

/// The key that holds a device's description.
pub fn description(lines: &str) -> String {
    format!("description = '''\n{lines}'''\n")
}

/// The nearest name that machine files and descriptions allow.
pub fn identifier(name: &str) -> String {
    let plain = name.trim().chars().take(56).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
    let name: String = plain.collect();
    if name.starts_with(|letter: char| !letter.is_ascii_digit()) { name } else { format!("_{name}") }
}

/// Names that differ, in either case.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// For devices, some of whose possible names mean other things in a machine file.
    pub fn of_devices() -> Self {
        Self(["hart", "mip", "external"].map(String::from).into())
    }

    pub fn unique(&mut self, name: &str) -> String {
        let stem = identifier(name);
        let (mut name, mut number) = (stem.clone(), self.0.len());
        while !self.0.insert(name.to_ascii_lowercase()) {
            (name, number) = (format!("{stem}_{number}"), number + 1);
        }
        name
    }
}

/// Decimal, or hexadecimal after `0x`.
pub fn number(text: &str) -> Option<u64> {
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}
