//! CMSIS-SVD: peripherals, clusters, registers and fields, with their arrays, inheritance and derivation.

mod registers;
mod tree;

use std::cell::Cell;
use std::collections::HashMap;

use tickrv_diagnostic::{Diagnostic, Place, Result};

use self::tree::Element;
use crate::machine::{MachineText, Names, description, identifier, number};

const MAX_DERIVATIONS: usize = 16;
/// Of peripherals, clusters, registers and fields, with arrays written out.
const MAX_ITEMS: u64 = 1 << 20;
/// Of elements looked at, in following derivations and in finding children.
const MAX_STEPS: u64 = 1 << 28;

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    /// The `<peripherals>`.
    top: &'a Element,
    items: Cell<u64>,
    steps: Cell<u64>,
}

/// An element, and then those that it is derived from.
struct Item<'a>(Vec<&'a Element>);

impl<'a> Item<'a> {
    fn get(&self, tag: &str) -> Option<&'a Element> {
        self.0.iter().find_map(|element| element.child(tag))
    }

    fn text(&self, tag: &str) -> Option<&'a str> {
        self.get(tag).map(|element| element.text.as_str())
    }
}

pub fn machine(file: &str, text: &str) -> Result<MachineText> {
    let root = tree::parse(file, text)?;
    let Some((device, top)) = root.child("device").and_then(|device| Some((device, device.child("peripherals")?)))
    else {
        return Err(Diagnostic::error("this is no SVD file: it has no <device> with <peripherals>").in_file(file));
    };
    let reader = Reader { file, text, top, items: Cell::new(0), steps: Cell::new(0) };
    let name = Some(device.name()).filter(|name| !name.is_empty()).map(identifier);
    let mut machine = MachineText { name: name.unwrap_or_default(), ..MachineText::default() };
    reader.add_memories(device, &mut machine)?;
    reader.add_peripherals(device, &mut machine)?;
    if device.child("vendor").is_some_and(|vendor| vendor.text == "litex") {
        machine.gaps.push("this is a LiteX SoC: its csr.json gives the CPU, and a UART and a timer that work".into());
    }
    Ok(machine)
}

impl<'a> Reader<'a> {
    fn error(&self, element: &Element, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(Place::span(self.file, self.text, element.offset..element.offset))
    }

    /// LiteX lists them. SVD itself has no word for them.
    fn add_memories(&self, device: &'a Element, machine: &mut MachineText) -> Result<()> {
        let regions = device.child("vendorExtensions").and_then(|it| it.child("memoryRegions"));
        let mut names = Names::default();
        for region in regions.iter().flat_map(|it| &it.children).filter(|it| !it.name().eq_ignore_ascii_case("csr")) {
            let item = Item(vec![region]);
            let (base, size) = (self.address(&item, "baseAddress", 0)?, self.required(&item, "size")?);
            machine.add_memory(&names.unique(&region.name().to_ascii_lowercase()), base, size, "");
        }
        if machine.tables.is_empty() {
            machine.add_memory("ram", 0, 1 << 32, "");
            machine.gaps.push(
                "SVD gives no memories, clock or core: there is RAM everywhere, until you list the chip's".into(),
            );
        }
        Ok(())
    }

    fn add_peripherals(&self, device: &'a Element, machine: &mut MachineText) -> Result<()> {
        let defaults = self.properties(&Item(vec![device]), registers::Properties::default())?;
        let (mut names, mut spans) = (Names::of_devices(), Vec::<(u64, u64)>::new());
        let mut described: HashMap<String, String> = HashMap::new();
        let (mut stubs, mut left_out) = (Vec::new(), Vec::new());
        for element in self.top.children.iter().filter(|it| it.tag == "peripheral") {
            let item = self.item(element, self.top)?;
            let registers = self.describe(&item, defaults)?;
            for (name, step) in self.instances(&item)? {
                let (name, base) = (names.unique(&name), self.address(&item, "baseAddress", step)?);
                let span = (u64::from(base), u64::from(base) + registers.size);
                self.spend(element, spans.len() + registers.text.len())?;
                if registers.size == 0 {
                    continue;
                } else if spans.iter().any(|other| other.0 < span.1 && span.0 < other.1) {
                    machine.gaps.push(format!("`{name}` is left out, since it overlaps another peripheral"));
                    continue;
                }
                spans.push(span);
                match described.get(&registers.text) {
                    Some(first) => machine.add_device(&name, base, &format!("like = \"{first}\"\n")),
                    None => {
                        machine.add_device(&name, base, &description(&registers.text));
                        described.insert(registers.text.clone(), name.clone());
                        left_out
                            .extend((registers.left_out > 0).then(|| format!("{} of `{name}`", registers.left_out)));
                    }
                }
                stubs.push(name);
            }
        }
        if !stubs.is_empty() {
            machine.gaps.push(format!(
                "these are stubs, with registers and access rules but no behaviour: {}",
                stubs.join(", ")
            ));
        }
        if !left_out.is_empty() {
            machine
                .gaps
                .push(format!("registers and fields that overlap others are left out: {}", left_out.join(", ")));
        }
        Ok(())
    }

    fn spend(&self, element: &Element, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get() + steps as u64);
        if self.steps.get() > MAX_STEPS {
            Err(self.error(element, "the file's arrays and derivations come to too much"))
        } else {
            Ok(())
        }
    }

    /// Follows `derivedFrom`, which names a sibling under `parent`, or else gives a path from a peripheral down.
    fn item(&self, element: &'a Element, mut parent: &'a Element) -> Result<Item<'a>> {
        let mut chain = vec![element];
        while let Some(last) = chain.last().copied()
            && let Some(path) = &last.derived_from
        {
            if chain.len() > MAX_DERIVATIONS {
                return Err(self.error(element, "`derivedFrom` goes round in a circle, or more than 16 deep"));
            }
            let mut found = if path.contains('.') { self.top } else { parent };
            for name in path.split('.') {
                parent = found.child("registers").or(found.child("fields")).unwrap_or(found);
                self.spend(last, 8 * parent.children.len())?;
                let named = parent.children.iter().find(|it| it.name() == name && !std::ptr::eq(*it, last));
                found = named.ok_or_else(|| self.error(last, format!("nothing is named {path:?}")))?;
            }
            chain.push(found);
        }
        self.spend(element, chain.iter().map(|it| 16 * it.children.len()).sum())?;
        Ok(Item(chain))
    }

    fn number(&self, item: &Item<'a>, tag: &str) -> Result<Option<u64>> {
        let Some(element) = item.get(tag) else { return Ok(None) };
        let text = element.text.trim_start_matches('+');
        let binary = text.strip_prefix('#').or(text.strip_prefix("0b")).map(|digits| (digits, 2));
        // Vendors write X for a digit that a reset leaves undefined.
        let undefined = |digit: char| tag == "resetValue" && matches!(digit, 'x' | 'X');
        let value = match binary.or(text.strip_prefix("0x").map(|digits| (digits, 16))) {
            Some((digits, radix)) => u64::from_str_radix(&digits.replace(undefined, "0"), radix).ok(),
            None => number(text),
        };
        value.map(Some).ok_or_else(|| self.error(element, format!("`<{tag}>` must be a number")))
    }

    fn required(&self, item: &Item<'a>, tag: &str) -> Result<u64> {
        self.number(item, tag)?
            .ok_or_else(|| self.error(item.0[0], format!("this `<{}>` lacks `<{tag}>`", item.0[0].tag)))
    }

    /// The number in `tag`, plus `more`.
    fn address(&self, item: &Item<'a>, tag: &str, more: u64) -> Result<u32> {
        let sum = self.required(item, tag)?.saturating_add(more);
        u32::try_from(sum).map_err(|_| self.error(item.0[0], "this lies past the end of the address space"))
    }

    /// The name of each element of an array, and its distance from the first; or those of the one item.
    fn instances(&self, item: &Item<'a>) -> Result<Vec<(String, u64)>> {
        let element = item.0[0];
        let name: String = element.name().chars().take(64).collect();
        let count = if name.contains("%s") { self.required(item, "dim")? } else { 1 };
        self.items.set(self.items.get().saturating_add(count));
        if self.items.get() > MAX_ITEMS {
            return Err(self.error(element, format!("there are more than {MAX_ITEMS} registers and fields")));
        } else if name.is_empty() {
            return Err(self.error(element, format!("this `<{}>` lacks `<name>`", element.tag)));
        } else if !name.contains("%s") {
            return Ok(vec![(name, 0)]);
        }
        let (step, list) = (self.required(item, "dimIncrement")?, item.text("dimIndex").unwrap_or("0-"));
        let (first, mut listed) = (list.split_once('-').map(|(first, _)| first.trim()), list.split(',').map(str::trim));
        let instance = |index: u64| {
            let label = match (first.and_then(number), first.map(str::as_bytes)) {
                (Some(first), _) => first.saturating_add(index).to_string(),
                (_, Some(&[letter])) if index < 26 => char::from(letter.saturating_add(index as u8)).into(),
                _ => listed.next().map_or(index.to_string(), |label| label.chars().take(16).collect()),
            };
            (name.replace("[%s]", "%s").replace("%s", &label), index.saturating_mul(step))
        };
        Ok((0..count).map(instance).collect())
    }
}
