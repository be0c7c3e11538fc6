//! The `[[device]]` tables of a machine file, the wires between them, and its `[constants]`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tickrv_device::{BUILTIN, Description, Settings, SignalKind, Trigger};
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_toml::{Number, Size};
use toml::{Spanned, Value};

use crate::file::{ADDRESS_SPACE, Reader, extent};
use crate::{InterruptTarget, MappedDevice};

/// An access that misses the fast path searches them.
const MOST_DEVICES: usize = 256;
/// Of all devices together, since each snapshot copies them.
const MOST_WORDS: usize = 1 << 20;

pub type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[device]] table")]
pub struct DeviceTable {
    name: Option<Spanned<String>>,
    kind: Option<Spanned<String>>,
    file: Option<Spanned<String>>,
    description: Option<Spanned<String>>,
    like: Option<Spanned<String>>,
    base: Number,
    size: Option<Spanned<Size>>,
    wait: Option<Number>,
    irq: Option<Spanned<Value>>,
    #[serde(default)]
    parameters: Table<Number>,
}

impl Reader<'_> {
    pub fn devices(
        &self,
        tables: &[DeviceTable],
        constants: &Table<Value>,
        settings: Settings<'_>,
    ) -> Result<Vec<MappedDevice>> {
        let mut devices = Vec::new();
        for table in tables {
            let device = self.device(table, &devices, settings)?;
            add(&mut devices, device).map_err(|message| self.file.error(table.base.span(), message))?;
        }
        for (index, table) in tables.iter().enumerate() {
            self.wire(&mut devices, index, table)?;
        }
        for (key, value) in constants {
            hold_constant(&mut devices, key.get_ref(), value)
                .map_err(|message| self.file.error(key.span(), message))?;
        }
        Ok(devices)
    }

    fn device(&self, table: &DeviceTable, earlier: &[MappedDevice], settings: Settings<'_>) -> Result<MappedDevice> {
        let mut parameters = Vec::new();
        for (name, number) in &table.parameters {
            let value = self.file.number(name.get_ref(), &Some(number.clone()), 0..=u32::MAX)?;
            parameters.extend(value.map(|value| (name.get_ref().as_str(), value)));
        }
        let (kind, description) = self.description(table, earlier, Settings { parameters: &parameters, ..settings })?;
        let is_known = |name: &String| table.like.is_none() && description.parameters.contains(name);
        if let Some(name) = table.parameters.keys().find(|name| !is_known(name.get_ref())) {
            let error = self.file.error(name.span(), format!("the device has no parameter `{}`", name.get_ref()));
            return Err(match &description.parameters[..] {
                _ if table.like.is_some() => {
                    error.with_note("a device that is `like` another has that one's parameters")
                }
                [] => error,
                known => error.with_note(format!("it has {}", known.join(", "))),
            });
        }
        let base = self.address("base", &table.base, 4)?;
        Ok(MappedDevice {
            name: self.device_name(table, kind, earlier)?,
            kind,
            base,
            size: table.size.as_ref().map_or(Ok(description.size), |size| self.small_size(size, base))?,
            wait: self.file.number("wait", &table.wait, 0..=u8::MAX)?.unwrap_or(description.wait),
            description,
            interrupts: Vec::new(),
        })
    }

    fn device_name(&self, table: &DeviceTable, kind: Option<&str>, earlier: &[MappedDevice]) -> Result<String> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
        let is_taken = |name: &str| ["hart", "mip", "external"].contains(&name) || position(earlier, name).is_some();
        let Some(name) = &table.name else {
            let stem = table.file.as_ref().and_then(|file| Path::new(file.get_ref()).file_stem()?.to_str());
            let stem = kind.or(stem).unwrap_or("device").replace(|letter| !is_plain(letter), "_");
            let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
            return Ok(names.find(|name| !is_taken(name)).unwrap_or_default());
        };
        match name.get_ref() {
            text if text.is_empty() || !text.chars().all(is_plain) => {
                Err(self.file.error(name.span(), "a device's name is made of ASCII letters, digits, `_` and `-`"))
            }
            text if is_taken(text) => Err(self.file.error(name.span(), format!("the name `{text}` is taken"))),
            text => Ok(text.clone()),
        }
    }

    fn description(
        &self,
        table: &DeviceTable,
        earlier: &[MappedDevice],
        settings: Settings<'_>,
    ) -> Result<(Option<&'static str>, Arc<Description>)> {
        // `text` lies at `offset` in the file `name`, which holds `whole`.
        let parse = |text: &str, name: &str, whole: &str, offset: usize| {
            Description::parse(text, settings).map(Arc::new).map_err(|error| {
                let span = offset + error.span.start..offset + error.span.end;
                Diagnostic::error(error.message).at(Place::span(name, whole, span))
            })
        };
        match (&table.kind, &table.file, &table.description, &table.like) {
            (Some(kind), None, None, None) => {
                let Some(&(name, text)) = BUILTIN.iter().find(|(name, _)| name == kind.get_ref()) else {
                    let known: Vec<&str> = BUILTIN.iter().map(|(name, _)| *name).collect();
                    let message = format!("unknown kind `{}`; the kinds are {}", kind.get_ref(), known.join(", "));
                    return Err(self
                        .file
                        .error(kind.span(), message)
                        .with_note("`file` names a description of your own"));
                };
                let description = parse(text, name, text, 0).map_err(|cause| {
                    self.file.error(kind.span(), format!("`{name}` cannot have these parameters")).with(cause)
                });
                Ok((Some(name), description?))
            }
            (None, Some(file), None, None) => {
                let path = Path::new(self.file.name).with_file_name(file.get_ref());
                let text = (self.read)(&path).map_err(|cause| {
                    self.file.error(file.span(), "cannot load this device's description").with(cause)
                })?;
                Ok((None, parse(&text, &path.display().to_string(), &text, 0)?))
            }
            (None, None, Some(text), None) => {
                // The text as it is written, so that a mistake in it has a place in the machine file.
                let quoted = &self.file.text[text.span()];
                let quotes = if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 };
                if quoted.starts_with('"') && quoted.contains('\\') {
                    return Err(self
                        .file
                        .error(text.span(), "a description takes no escapes: put it between ''' and '''"));
                }
                let written = &quoted[quotes..quoted.len() - quotes];
                Ok((None, parse(written, self.file.name, self.file.text, text.span().start + quotes)?))
            }
            (None, None, None, Some(other)) => match position(earlier, other.get_ref()) {
                Some(index) => Ok((earlier[index].kind, earlier[index].description.clone())),
                None => Err(self.file.error(other.span(), format!("no earlier device is named `{}`", other.get_ref()))),
            },
            _ => {
                Err(self.file.error(table.base.span(), "a device has one of `kind`, `file`, `description` and `like`"))
            }
        }
    }

    fn wire(&self, devices: &mut [MappedDevice], index: usize, table: &DeviceTable) -> Result<()> {
        let description = devices[index].description.clone();
        let mut lines: Vec<(usize, &str, Option<InterruptTarget>)> = Vec::new();
        for (number, signal) in description.signals.iter().enumerate() {
            if let SignalKind::Interrupt(bit) = signal.kind {
                lines.push((number, &signal.name, bit.map(InterruptTarget::Mip)));
            }
        }
        if let Some(irq) = &table.irq {
            let error = |message: String| self.file.error(irq.span(), message);
            let names = lines.iter().map(|line| line.1).collect::<Vec<_>>().join(", ");
            let given: Vec<(&str, &Value)> = match (irq.get_ref(), &lines[..]) {
                (_, []) => return Err(error("the device has no interrupt".into())),
                (Value::Table(table), _) => table.iter().map(|(name, value)| (name.as_str(), value)).collect(),
                (value, [only]) => vec![(only.1, value)],
                _ => return Err(error(format!("the device has several interrupts, so give a table of them: {names}"))),
            };
            for (name, value) in given {
                let line = lines.iter_mut().find(|line| line.1 == name);
                let line = line.ok_or_else(|| error(format!("the device has no interrupt `{name}`, but {names}")))?;
                line.2 = target(devices, index, value).map_err(error)?;
            }
        }
        devices[index].interrupts =
            lines.into_iter().filter_map(|(signal, _, target)| Some((signal, target?))).collect();
        Ok(())
    }
}

fn position(devices: &[MappedDevice], name: &str) -> Option<usize> {
    devices.iter().position(|device| device.name.eq_ignore_ascii_case(name))
}

fn add(devices: &mut Vec<MappedDevice>, device: MappedDevice) -> Result<(), String> {
    if devices.len() == MOST_DEVICES {
        return Err(format!("a machine has at most {MOST_DEVICES} devices"));
    }
    if devices.iter().chain([&device]).map(|it| it.description.words()).sum::<usize>() > MOST_WORDS {
        return Err(format!("a machine's devices have at most {MOST_WORDS} words of state and operations"));
    }
    if device.end() > ADDRESS_SPACE {
        return Err(format!("the device's {:#x} bytes run past the end of the address space", device.size));
    }
    if let Some(other) = devices.iter().find(|it| it.contains(device.base) || device.contains(it.base)) {
        return Err(format!("this device overlaps `{}`, {}", other.name, extent(other.base, other.end())));
    }
    devices.push(device);
    Ok(())
}

/// Reads `mip.N`, `external.N`, `DEVICE.N` or `none`, for an interrupt of the device `from`.
fn target(devices: &[MappedDevice], from: usize, value: &Value) -> Result<Option<InterruptTarget>, String> {
    let parts = value.as_str().and_then(|text| text.split_once('.'));
    Ok(Some(match parts.and_then(|(name, line)| Some((name, line.parse::<u32>().ok()?))) {
        _ if value.as_str() == Some("none") => return Ok(None),
        None => return Err(r#"an interrupt goes to such as "mip.11", "external.0" or "plic.10""#.into()),
        Some(("mip", bit @ (3 | 7 | 11 | 16..32))) => InterruptTarget::Mip(bit as u8),
        Some(("mip", _)) => return Err("a device can raise bits 3, 7, 11 and 16 to 31 of `mip`".into()),
        Some(("external", line @ ..32)) => InterruptTarget::External(line as u8),
        Some(("external", _)) => return Err("the external lines are 0 to 31".into()),
        Some((name, line)) => {
            let index = position(devices, name).ok_or_else(|| format!("no device is named `{name}`"))?;
            if !devices[index].description.handles(Trigger::Request) {
                return Err(format!("`{name}` is not an interrupt controller: it has no `on request`"));
            } else if reaches(devices, index, from) {
                return Err("this interrupt would come back to its own device".into());
            }
            InterruptTarget::Device { index, line }
        }
    }))
}

/// Whether a chain of interrupt lines leads from one device to another.
fn reaches(devices: &[MappedDevice], from: usize, to: usize) -> bool {
    let (mut found, mut next) = (vec![from], 0);
    while let Some(&device) = found.get(next) {
        for &(_, target) in &devices[device].interrupts {
            if let InterruptTarget::Device { index, .. } = target
                && !found.contains(&index)
            {
                found.push(index);
            }
        }
        next += 1;
    }
    found.contains(&to)
}

/// `key` is an address, `DEVICE.REGISTER` or `DEVICE.REGISTER.FIELD`. TOML takes bare dots for nested tables.
fn hold_constant(devices: &mut Vec<MappedDevice>, key: &str, value: &Value) -> Result<(), String> {
    if let Value::Table(table) = value {
        return table.iter().try_for_each(|(part, value)| hold_constant(devices, &format!("{key}.{part}"), value));
    }
    let value = value.as_integer().and_then(|value| u32::try_from(value).ok());
    let value = value.ok_or_else(|| format!("`{key}` must be a number from 0 to 0xffff_ffff"))?;
    let (index, register) = if let Some(digits) = key.strip_prefix("0x") {
        let address =
            u32::from_str_radix(&digits.replace('_', ""), 16).map_err(|_| format!("`{key}` is not an address"))?;
        let Some(index) = devices.iter().position(|device| device.contains(address)) else {
            return add_constant(devices, address, value);
        };
        let device = &devices[index];
        let register = device.description.register_name(address - device.base);
        (index, register.ok_or_else(|| format!("`{}` has no register at {key}", device.name))?)
    } else {
        let (name, register) = key.split_once('.').ok_or("expected an address, or such as `uart.status.ready`")?;
        (position(devices, name).ok_or_else(|| format!("no device is named `{name}`"))?, register.to_owned())
    };
    Arc::make_mut(&mut devices[index].description).force(&register, value)
}

fn add_constant(devices: &mut Vec<MappedDevice>, base: u32, value: u32) -> Result<(), String> {
    if !base.is_multiple_of(4) {
        return Err("a constant's address must be a multiple of 4".into());
    }
    let text = format!("register value 0 reset {value} read_only");
    let description = Arc::new(Description::parse(&text, Settings::default()).map_err(|error| error.message)?);
    let name = format!("constant_{base:x}");
    add(devices, MappedDevice { name, kind: None, base, size: 4, wait: 0, description, interrupts: Vec::new() })
}
