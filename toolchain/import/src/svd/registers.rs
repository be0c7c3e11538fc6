//! A peripheral's registers, as a device description.

use std::collections::BTreeMap;

use tickrv_diagnostic::Result;

use super::tree::Element;
use super::{Item, Reader};
use crate::machine::Names;

const MAX_CLUSTER_DEPTH: usize = 16;

/// What a register inherits from its clusters, its peripheral and the device.
#[derive(Clone, Copy)]
pub struct Properties {
    bits: u64,
    reset: u64,
    rule: &'static str,
}

impl Default for Properties {
    fn default() -> Self {
        Self { bits: 32, reset: 0, rule: "read_write" }
    }
}

#[derive(Default)]
pub struct Described {
    pub text: String,
    /// Up to the end of the last register.
    pub size: u64,
    pub left_out: usize,
    names: Names,
    /// The end of each register, by its offset.
    taken: BTreeMap<u64, u64>,
}

/// Where in a peripheral the reader is.
struct Scope<'s> {
    prefix: &'s str,
    offset: u64,
    depth: usize,
    properties: Properties,
}

impl<'a> Reader<'a> {
    pub(super) fn properties(&self, item: &Item<'a>, outer: Properties) -> Result<Properties> {
        let rule = match (item.text("readAction"), item.text("modifiedWriteValues"), item.text("access")) {
            (_, Some("oneToClear"), _) => "write_1_to_clear",
            (_, Some("oneToSet"), _) => "write_1_to_set",
            (_, Some("oneToToggle"), _) => "write_1_to_toggle",
            (_, Some("zeroToClear"), _) => "write_0_to_clear",
            (Some("clear"), ..) => "clear_on_read",
            (.., Some("read-only")) => "read_only",
            (.., Some("write-only" | "writeOnce")) => "write_only",
            (.., Some("read-write")) if outer.rule.contains("_to_") => outer.rule,
            (.., Some(_)) => "read_write",
            (.., None) => outer.rule,
        };
        let (bits, reset) = (self.number(item, "size")?, self.number(item, "resetValue")?);
        Ok(Properties { bits: bits.unwrap_or(outer.bits), reset: reset.unwrap_or(outer.reset), rule })
    }

    pub(super) fn describe(&self, peripheral: &Item<'a>, defaults: Properties) -> Result<Described> {
        let mut out = Described::default();
        let scope = Scope { prefix: "", offset: 0, depth: 0, properties: self.properties(peripheral, defaults)? };
        // A derived peripheral's own registers take the place of those that they overlap.
        for list in peripheral.0.iter().filter_map(|element| element.child("registers")) {
            self.add_members(list, &scope, &mut out)?;
        }
        Ok(out)
    }

    fn add_members(&self, parent: &'a Element, scope: &Scope<'_>, out: &mut Described) -> Result<()> {
        self.spend(parent, parent.children.len())?;
        for element in parent.children.iter().filter(|it| matches!(it.tag.as_str(), "register" | "cluster")) {
            let item = self.item(element, parent)?;
            let properties = self.properties(&item, scope.properties)?;
            for (name, step) in self.instances(&item)? {
                let name = format!("{}{name}", scope.prefix);
                let offset = self.address(&item, "addressOffset", scope.offset.saturating_add(step))?.into();
                self.spend(element, item.0.iter().map(|it| it.children.len()).sum())?;
                if element.tag == "register" {
                    self.add_register(&item, &name, offset, properties, out)?;
                } else if scope.depth == MAX_CLUSTER_DEPTH {
                    return Err(self.error(element, format!("clusters are nested more than {MAX_CLUSTER_DEPTH} deep")));
                } else {
                    let inner = Scope { prefix: &format!("{name}_"), offset, depth: scope.depth + 1, properties };
                    item.0.iter().try_for_each(|cluster| self.add_members(cluster, &inner, out))?;
                }
            }
        }
        Ok(())
    }

    fn add_register(
        &self,
        item: &Item<'a>,
        name: &str,
        offset: u64,
        properties: Properties,
        out: &mut Described,
    ) -> Result<()> {
        if !(1..=64).contains(&properties.bits) {
            return Err(self.error(item.0[0], "a register's size is from 1 to 64 bits"));
        }
        let bits = properties.bits.next_power_of_two().max(8);
        let end = offset + bits / 8;
        if out.taken.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > offset) {
            out.left_out += 1;
            return Ok(());
        }
        out.taken.insert(offset, end);
        out.size = out.size.max(end.next_multiple_of(4));
        // A register of 64 bits is two.
        for low in (0..bits).step_by(32) {
            let (width, name) = (bits.min(32), out.names.unique(&[name, if low > 0 { "_H" } else { "" }].concat()));
            let reset = properties.reset >> low & u64::MAX >> (64 - width);
            out.text += &format!("register {name} {:#x}", offset + low / 8);
            let options = [(format!(" bits {width}"), width != 32), (format!(" reset {reset:#x}"), reset != 0)];
            out.text.extend(options.into_iter().filter(|option| option.1).map(|option| option.0));
            let fields = self.fields(item, low..low + width, properties, &mut out.left_out)?;
            out.text += &rule_text(properties.rule, "read_write");
            out.text += &if fields.is_empty() { "\n".into() } else { format!(" {{\n{fields}}}\n") };
        }
        Ok(())
    }

    /// The lines of the fields that begin in `bits`.
    fn fields(
        &self,
        register: &Item<'a>,
        bits: std::ops::Range<u64>,
        properties: Properties,
        left_out: &mut usize,
    ) -> Result<String> {
        let (mut text, mut names, mut taken) = (String::new(), Names::default(), 0_u64);
        let Some(list) = register.get("fields") else { return Ok(text) };
        for element in &list.children {
            let item = self.item(element, list)?;
            let ((high, low), rule) = (self.bit_range(&item)?, self.properties(&item, properties)?.rule);
            for (name, step) in self.instances(&item)? {
                let (high, low) = (high.saturating_add(step).min(bits.end - 1), low.saturating_add(step));
                if !bits.contains(&low) {
                    continue;
                }
                let mask = u64::MAX >> (63 - high + low) << low;
                if taken & mask != 0 {
                    *left_out += 1;
                    continue;
                }
                taken |= mask;
                let (high, low) = (high - bits.start, low - bits.start);
                let place = if high == low { high.to_string() } else { format!("{high}..{low}") };
                text += &format!("    field {} {place}{}\n", names.unique(&name), rule_text(rule, properties.rule));
            }
        }
        Ok(text)
    }

    /// The high and the low bit, from whichever of the three ways a field gives them.
    fn bit_range(&self, field: &Item<'a>) -> Result<(u64, u64)> {
        let own = field.0.iter().find(|it| ["bitOffset", "lsb", "bitRange"].iter().any(|tag| it.child(tag).is_some()));
        let has = |tag: &str| own.is_some_and(|own| own.child(tag).is_some());
        let range = if has("bitRange") {
            let pair = field.text("bitRange").and_then(|text| text.trim_matches(['[', ']']).split_once(':'));
            pair.and_then(|(high, low)| high.trim().parse().ok().zip(low.trim().parse().ok()))
        } else if has("lsb") {
            Some((self.required(field, "msb")?, self.required(field, "lsb")?))
        } else {
            let (low, width) = (self.required(field, "bitOffset")?, self.number(field, "bitWidth")?.unwrap_or(1));
            low.saturating_add(width).checked_sub(1).map(|high| (high, low))
        };
        range
            .filter(|(high, low)| high >= low)
            .ok_or_else(|| self.error(field.0[0], "this field's bits are no range such as [7:0]"))
    }
}

fn rule_text(rule: &str, default: &str) -> String {
    if rule == default { String::new() } else { format!(" {rule}") }
}
