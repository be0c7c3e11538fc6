//! Parses a script's top level, with `MEMORY` and `PHDRS`.

use elf::abi;
use tickrv_diagnostic::Result;

use super::scanner::{Parser, in_file_name, in_section_name, in_symbol};
use super::{Command, Expression, Includer, RegionDescription, SegmentDescription, Source, Span};

pub fn parse<'a>(source: &'a Source, includer: &mut dyn Includer<'a>) -> Result<Vec<Command<'a>>> {
    let mut commands = Vec::new();
    Parser::new(source, includer).whole_file(&mut |parser| parser.command(&mut commands))?;
    Ok(commands)
}

/// The argument of `--defsym`.
pub fn parse_definition<'a>(source: &'a Source, includer: &mut dyn Includer<'a>) -> Result<Vec<Command<'a>>> {
    let mut parser = Parser::new(source, includer);
    let assignment = parser.assignment()?.ok_or_else(|| parser.expected("`SYMBOL=EXPRESSION`"))?;
    if !parser.rest().is_empty() {
        return Err(parser.expected("the end of the expression"));
    }
    Ok(vec![Command::Statement(assignment)])
}

impl<'a> Parser<'a, '_> {
    fn command(&mut self, commands: &mut Vec<Command<'a>>) -> Result<()> {
        if let Some(statement) = self.statement()? {
            commands.push(Command::Statement(statement));
            return Ok(());
        }
        let keyword = self.word(in_symbol, "a command")?;
        let file_name = |it: &mut Self| it.in_parentheses(|it| it.word(in_file_name, "a name"));
        let names = |it: &mut Self| it.in_parentheses(|it| it.words(in_file_name, "a name"));
        match keyword.text() {
            "SECTIONS" => self.in_braces(&mut |it| it.sections_item().map(|item| commands.push(item)))?,
            "MEMORY" => self.in_braces(&mut |it| it.region().map(|region| commands.push(Command::Region(region))))?,
            "PHDRS" => {
                self.in_braces(&mut |it| it.segment().map(|segment| commands.push(Command::Segment(segment))))?
            }
            "ENTRY" => commands.push(Command::Entry(file_name(self)?)),
            "STARTUP" => commands.push(Command::Startup(file_name(self)?)),
            "OUTPUT" => commands.push(Command::OutputName(file_name(self)?)),
            "EXTERN" => commands.extend(names(self)?.into_iter().map(Command::Extern)),
            "INPUT" | "GROUP" => {
                let names = self.in_parentheses(Self::input_files)?;
                commands.push(Command::Files { names, grouped: keyword.text() == "GROUP" });
            }
            "INSERT" => {
                let after = self.eat_keyword("AFTER");
                if !after && !self.eat_keyword("BEFORE") {
                    return Err(self.expected("`AFTER` or `BEFORE`"));
                }
                commands.push(Command::Insert { anchor: self.word(in_section_name, "an output section")?, after });
            }
            "SEARCH_DIR" => {
                let folder = file_name(self)?;
                self.includer.add_search_path(folder.text());
            }
            "REGION_ALIAS" => match names(self)?[..] {
                [alias, region] => commands.push(Command::RegionAlias { alias, region }),
                _ => return Err(keyword.error("`REGION_ALIAS` takes a new name and a region")),
            },
            "OUTPUT_ARCH" => require(file_name(self)?, &["riscv", "riscv:rv32"])?,
            "OUTPUT_FORMAT" | "TARGET" => {
                names(self)?.first().map_or(Ok(()), |&format| require(format, &["elf32-littleriscv"]))?;
            }
            // Common symbols always get space.
            "FORCE_COMMON_ALLOCATION" | "FORCE_GROUP_ALLOCATION" => {}
            "VERSION" | "NOCROSSREFS" | "NOCROSSREFS_TO" | "LD_FEATURE" | "INHIBIT_COMMON_ALLOCATION" => {
                return Err(keyword.error(format!("`{}` is not supported", keyword.text())));
            }
            unknown => return Err(keyword.error(format!("there is no command `{unknown}`"))),
        }
        Ok(())
    }

    fn input_files(&mut self) -> Result<Vec<Span<'a>>> {
        let mut names = Vec::new();
        while !self.rest().starts_with(')') {
            match self.call("AS_NEEDED", Self::input_files)? {
                Some(inner) => names.extend(inner),
                None => names.push(self.word(in_file_name, "a file name")?),
            }
            self.eat(",");
        }
        Ok(names)
    }

    fn region(&mut self) -> Result<RegionDescription<'a>> {
        let name = self.word(in_section_name, "a region's name")?;
        let mut attributes = "";
        if self.rest().starts_with('(') {
            let is_attribute = |c: char| "rwxail! ".contains(c.to_ascii_lowercase());
            attributes = self.in_parentheses(|it| it.word(is_attribute, "attributes out of `rwxail!`"))?.text();
        }
        self.expect(":")?;
        let origin = self.region_field(["ORIGIN", "org", "o"])?;
        self.eat(",");
        Ok(RegionDescription { name, attributes, origin, length: self.region_field(["LENGTH", "len", "l"])? })
    }

    fn region_field(&mut self, spellings: [&str; 3]) -> Result<Expression<'a>> {
        if !spellings.iter().any(|keyword| self.eat_keyword(keyword)) {
            return Err(self.expected(&format!("`{}`", spellings[0])));
        }
        self.expect("=")?;
        self.expression()
    }

    fn segment(&mut self) -> Result<SegmentDescription<'a>> {
        let name = self.word(in_section_name, "a segment's name")?;
        let mut segment = SegmentDescription {
            name,
            kind: self.segment_kind()?,
            holds_file_header: false,
            holds_program_headers: false,
            load_address: None,
            flags: None,
        };
        while !self.eat(";") {
            if self.eat_keyword("FILEHDR") {
                segment.holds_file_header = true;
            } else if self.eat_keyword("PHDRS") {
                segment.holds_program_headers = true;
            } else if let Some(address) = self.call("AT", Self::expression)? {
                segment.load_address = Some(address);
            } else {
                segment.flags = Some(self.call("FLAGS", Self::expression)?.ok_or_else(|| self.expected("`;`"))?);
            }
        }
        Ok(segment)
    }

    fn segment_kind(&mut self) -> Result<u32> {
        let mut known = (abi::PT_NULL..=abi::PT_TLS).chain(abi::PT_GNU_EH_FRAME..=abi::PT_GNU_PROPERTY);
        if let Some(kind) = known.find(|&kind| elf::to_str::p_type_to_str(kind).is_some_and(|it| self.eat_keyword(it)))
        {
            return Ok(kind);
        }
        let number = self.attempt(|it| match it.expression() {
            Ok(Expression::Number(kind)) => u32::try_from(kind).ok(),
            _ => None,
        });
        number.ok_or_else(|| self.expected("a segment type, such as `PT_LOAD`"))
    }
}

fn require(name: Span<'_>, allowed: &[&str]) -> Result<()> {
    if allowed.contains(&name.text()) {
        return Ok(());
    }
    Err(name.error(format!("this linker writes only `{}`, not `{}`", allowed[0], name.text())))
}
