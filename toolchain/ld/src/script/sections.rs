//! Parses what stands inside `SECTIONS`.

use elf::abi;
use tickrv_diagnostic::Result;

use super::scanner::{Parser, in_pattern, in_section_name, in_section_pattern, in_symbol};
use super::{Command, Content, Expression, Fill, OutputDescription, OutputType, Pattern, Rule, Span};
use crate::SortKey;

const OUTPUT_TYPES: [(&str, OutputType); 6] = [
    ("NOLOAD", OutputType::NoLoad),
    ("READONLY", OutputType::ReadOnly),
    ("COPY", OutputType::NotAllocated),
    ("DSECT", OutputType::NotAllocated),
    ("INFO", OutputType::NotAllocated),
    ("OVERLAY", OutputType::NotAllocated),
];

const SORTS: [(&str, Option<SortKey>); 5] = [
    ("SORT", Some(SortKey::Name)),
    ("SORT_BY_NAME", Some(SortKey::Name)),
    ("SORT_BY_ALIGNMENT", Some(SortKey::Alignment)),
    ("SORT_BY_INIT_PRIORITY", Some(SortKey::InitPriority)),
    ("SORT_NONE", None),
];

const SECTION_FLAGS: [(&str, u32); 8] = [
    ("SHF_WRITE", abi::SHF_WRITE),
    ("SHF_ALLOC", abi::SHF_ALLOC),
    ("SHF_EXECINSTR", abi::SHF_EXECINSTR),
    ("SHF_MERGE", abi::SHF_MERGE),
    ("SHF_STRINGS", abi::SHF_STRINGS),
    ("SHF_LINK_ORDER", abi::SHF_LINK_ORDER),
    ("SHF_GROUP", abi::SHF_GROUP),
    ("SHF_TLS", abi::SHF_TLS),
];

impl<'a> Parser<'a, '_> {
    pub fn sections_item(&mut self) -> Result<Command<'a>> {
        if let Some(statement) = self.statement()? {
            return Ok(Command::Statement(statement));
        }
        if let Some(entry) = self.call("ENTRY", |it| it.word(in_symbol, "a symbol"))? {
            return Ok(Command::Entry(entry));
        }
        let name = self.word(in_section_name, "an output section or an assignment")?;
        if name.text() == "OVERLAY" {
            return Err(name
                .error("`OVERLAY` is not supported")
                .with_note("give each section an address and `AT(...)`"));
        }
        let mut output = OutputDescription { name: Some(name), ..OutputDescription::default() };
        self.output_head(&mut output)?;
        self.in_braces(&mut |it| it.content().map(|content| output.contents.extend(content)))?;
        self.output_tail(&mut output)?;
        Ok(Command::Section(Box::new(output)))
    }

    fn output_type(&mut self) -> Option<OutputType> {
        self.attempt(|it| {
            it.eat("(").then_some(())?;
            let named = OUTPUT_TYPES.into_iter().find(|(keyword, _)| it.eat_keyword(keyword));
            it.eat(")").then_some(named.map_or(OutputType::Normal, |(_, kind)| kind))
        })
    }

    /// Whether the parenthesis that comes next is an output section's type, and so no function's arguments.
    pub fn sees_output_type(&mut self) -> bool {
        let mut seen = false;
        self.attempt(|it| {
            seen = it.output_type().is_some();
            None::<()>
        });
        seen
    }

    fn output_head(&mut self, output: &mut OutputDescription<'a>) -> Result<()> {
        if !self.rest().starts_with([':', '{']) && !self.sees_output_type() {
            output.address = Some(self.expression()?);
        }
        output.kind = self.output_type().unwrap_or_default();
        self.expect(":")?;
        loop {
            if let Some(address) = self.call("AT", Self::expression)? {
                output.load_address = Some(address);
            } else if let Some(alignment) = self.call("ALIGN", Self::expression)? {
                output.alignment = Some(alignment);
            } else if let Some(alignment) = self.call("SUBALIGN", Self::expression)? {
                output.input_alignment = Some(alignment);
            } else if self.eat_keyword("ALIGN_WITH_INPUT") {
                output.align_with_input = true;
            } else if self.eat_keyword("ONLY_IF_RO") {
                output.only_if_read_only = Some(true);
            } else if self.eat_keyword("ONLY_IF_RW") {
                output.only_if_read_only = Some(false);
            } else {
                return Ok(());
            }
        }
    }

    fn output_tail(&mut self, output: &mut OutputDescription<'a>) -> Result<()> {
        if self.eat(">") {
            output.region = Some(self.word(in_section_name, "a region")?);
        }
        if self.attempt(|it| (it.eat_keyword("AT") && it.eat(">")).then_some(())).is_some() {
            let region = self.word(in_section_name, "a region")?;
            if output.load_address.is_some() {
                return Err(region.error("this section has both a load address and a load region"));
            }
            output.load_region = Some(region);
        }
        while self.eat(":") {
            output.segments.push(self.word(in_section_name, "a segment")?);
        }
        if self.eat("=") {
            output.fill = Some(self.fill()?);
        }
        Ok(())
    }

    fn fill(&mut self) -> Result<Fill<'a>> {
        let word = self.peek(in_symbol);
        let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or_default();
        let digits: Vec<u8> =
            digits.chars().map(|c| Some(c.to_digit(16)? as u8)).collect::<Option<_>>().unwrap_or_default();
        let bytes: Vec<u8> =
            digits.rchunks(2).rev().map(|pair| pair.iter().fold(0, |byte, it| byte << 4 | it)).collect();
        if bytes.len() > size_of::<u64>() {
            self.advance(word.len());
            return Ok(Fill::Bytes(bytes));
        }
        Ok(match self.expression()? {
            Expression::Number(_) if !bytes.is_empty() => Fill::Bytes(bytes),
            value => Fill::Word(value),
        })
    }

    fn content(&mut self) -> Result<Option<Content<'a>>> {
        if let Some(statement) = self.statement()? {
            return Ok(Some(Content::Statement(statement)));
        }
        for (keyword, width) in [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)] {
            if let Some(value) = self.call(keyword, Self::expression)? {
                return Ok(Some(Content::Data { width, value }));
            }
        }
        if let Some(fill) = self.call("FILL", Self::fill)? {
            return Ok(Some(Content::Fill(fill)));
        }
        let start = self.at;
        let rule = match self.call("KEEP", Self::rule)? {
            Some(rule) => Rule { keep: true, text: self.since(start), ..rule },
            None => self.rule()?,
        };
        // These two mean something only in object formats other than ELF.
        let is_empty = matches!(rule.file.text(), "CONSTRUCTORS" | "CREATE_OBJECT_SYMBOLS");
        Ok((!is_empty).then_some(Content::Inputs(rule)))
    }

    fn rule(&mut self) -> Result<Rule<'a>> {
        let start = self.at;
        let (with_flags, without_flags) = self.call("INPUT_SECTION_FLAGS", Self::section_flags)?.unwrap_or_default();
        let mut of_files = Pattern::default();
        let file = self.pattern(&mut of_files, in_pattern, "a file pattern, an assignment or `}`")?;
        let mut patterns = Vec::new();
        if self.eat("(") {
            while patterns.is_empty() || !self.eat(")") {
                let mut pattern = Pattern::default();
                pattern.name = self.pattern(&mut pattern, in_section_pattern, "a section pattern")?.text();
                patterns.push(pattern);
                self.eat(",");
            }
        } else {
            patterns.push(Pattern { name: "*", ..Pattern::default() });
        }
        let (excluded_files, sort_files) = (of_files.excluded_files, !of_files.order.is_empty());
        Ok(Rule {
            file,
            excluded_files,
            sort_files,
            patterns,
            keep: false,
            with_flags,
            without_flags,
            text: self.since(start),
        })
    }

    /// Returns the name, and notes in `pattern` the sorting and exclusions around it.
    fn pattern(&mut self, pattern: &mut Pattern<'a>, belongs: fn(char) -> bool, what: &str) -> Result<Span<'a>> {
        if let Some(files) = self.call("EXCLUDE_FILE", |it| it.words(in_pattern, "a file pattern"))? {
            pattern.excluded_files.extend(files.into_iter().map(Span::text));
        }
        for (keyword, key) in SORTS {
            let sorted = |it: &mut Self| {
                pattern.order.extend(key);
                pattern.never_sorted |= key.is_none();
                it.pattern(pattern, belongs, what)
            };
            if let Some(name) = self.call(keyword, sorted)? {
                return Ok(name);
            }
        }
        self.word(belongs, what)
    }

    fn section_flags(&mut self) -> Result<(u32, u32)> {
        let (mut with, mut without) = (0, 0);
        loop {
            let flags = if self.eat("!") { &mut without } else { &mut with };
            let named = SECTION_FLAGS.into_iter().find(|(name, _)| self.eat_keyword(name));
            *flags |= named.ok_or_else(|| self.expected("a section flag, such as `SHF_WRITE`"))?.1;
            if !self.eat("&") {
                return Ok((with, without));
            }
        }
    }
}
