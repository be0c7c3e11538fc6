//! `.option` and `.attribute`.

use tickrv_diagnostic::Result;
use tickrv_image::attributes::{TAG_ARCH, TAG_NAMES};

use crate::Fallible;
use crate::arch::ActiveIsa;
use crate::assembler::Assembler;
use crate::source::{Cursor, shown};

pub enum Attribute {
    Number(u64),
    Text(String),
}

impl Assembler<'_> {
    pub(super) fn option(&mut self, cursor: &mut Cursor) -> Fallible {
        let (isa, options) = (self.forms.isa, self.options);
        match cursor.take_until(|byte| byte == b',').trim_ascii_end() {
            b"push" => self.saved_modes.push(self.mode),
            b"pop" => self.mode = self.saved_modes.pop().ok_or("this has no `.option push`")?,
            b"rvc" => self.use_arch(self.arch().compressing(isa, options))?,
            b"norvc" => self.use_arch(self.arch().not_compressing(isa, options))?,
            word @ (b"relax" | b"norelax") => self.mode.relax = word == b"relax",
            word @ (b"pic" | b"nopic") => self.mode.pic = word == b"pic",
            // Every CSR's name is accepted either way.
            b"csr-check" | b"no-csr-check" => {}
            b"arch" => {
                cursor.expect(b',')?;
                self.list(cursor, |this, cursor| {
                    let change = String::from_utf8_lossy(cursor.take_until(|byte| byte == b',')).to_ascii_lowercase();
                    this.use_arch(match change.trim().split_at_checked(1) {
                        Some(("+", name)) => this.arch().with(isa, name.trim(), options),
                        Some(("-", name)) => this.arch().without(isa, name.trim(), options),
                        _ => ActiveIsa::parse(isa, change.trim(), options),
                    })
                })?;
            }
            other => return Err(format!("unknown option `{}`", shown(other))),
        }
        Ok(())
    }

    fn use_arch(&mut self, arch: Result<ActiveIsa>) -> Fallible {
        let arch = arch.map_err(|error| error.message)?;
        self.mode.arch = self.arches.iter().position(|known| *known == arch).unwrap_or_else(|| {
            self.arches.push(arch);
            self.arches.len() - 1
        });
        Ok(())
    }

    pub(super) fn attribute(&mut self, cursor: &mut Cursor) -> Fallible {
        let tag = if cursor.peek().is_ascii_digit() {
            self.number(cursor, "a tag")?
        } else {
            let name = cursor.name()?;
            let short = name.strip_prefix(b"Tag_RISCV_").unwrap_or(&name);
            let known = TAG_NAMES.iter().find(|(known, _)| known.as_bytes() == short);
            known.ok_or_else(|| format!("unknown attribute `{}`", shown(&name)))?.1
        };
        cursor.expect(b',')?;
        // The psABI gives odd tags to strings.
        let value = match tag % 2 {
            1 => Attribute::Text(cursor.text()?),
            _ => Attribute::Number(self.number(cursor, "an attribute")?),
        };
        if let (TAG_ARCH, Attribute::Text(text)) = (tag, &value) {
            self.use_arch(ActiveIsa::parse(self.forms.isa, text, self.options))?;
            self.file_arch = self.mode.arch;
        }
        self.attributes.insert(tag, value);
        Ok(())
    }
}
