//! Variables, literals, and the lists of constructors.

use tickrv_ir::{Data, Linkage, Module, Symbol};

use super::{Addend, Output, Quoted, put};

/// The priority of a constructor that names none.
const NO_PRIORITY: u16 = u16::MAX;
const BYTES_PER_LINE: usize = 64;

impl Output<'_> {
    pub(super) fn object(&mut self, module: &Module, symbol: &Symbol, data: &Data) {
        let (name, align) = (&symbol.name, symbol.align.max(1));
        if symbol.linkage == Linkage::Common {
            return put!(self.text, "\t.comm\t{name},{},{align}", symbol.size);
        }
        put!(self.text, "\t.section\t{}", self.sections.of_object(symbol, data, self.target));
        self.binding(symbol);
        if align > 1 {
            put!(self.text, "\t.p2align\t{}", align.ilog2());
        }
        if !name.starts_with(".L") {
            put!(self.text, "\t.type\t{name}, @object\n\t.size\t{name}, {}", symbol.size);
        }
        put!(self.text, "{name}:");
        let mut done = 0;
        for relocation in &data.relocations {
            self.bytes(data, done, relocation.offset as usize);
            let minus = relocation.minus.map(|other| format!("-{}", module[other].name)).unwrap_or_default();
            put!(self.text, "\t.4byte\t{}{minus}{}", module[relocation.symbol].name, Addend(relocation.addend));
            done = relocation.offset as usize + 4;
        }
        // An object of no size still has an address of its own.
        let least = usize::from(symbol.section.is_none());
        self.bytes(data, done, (symbol.size as usize).max(least));
    }

    fn bytes(&mut self, data: &Data, start: usize, end: usize) {
        let given = data.bytes.get(start..end.min(data.bytes.len())).unwrap_or_default();
        let given = &given[..given.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let mut zeros = 0;
        for line in given.chunks(BYTES_PER_LINE) {
            if line.iter().all(|&byte| byte == 0) {
                zeros += line.len();
                continue;
            }
            self.zeros(std::mem::take(&mut zeros));
            put!(self.text, "\t.ascii\t{}", Quoted(line));
        }
        self.zeros(end.saturating_sub(start + given.len()));
    }

    fn zeros(&mut self, count: usize) {
        if count > 0 {
            put!(self.text, "\t.zero\t{count}");
        }
    }

    pub(super) fn constructors(&mut self, function: &Symbol) {
        for (list, priority) in [("init", function.constructor), ("fini", function.destructor)] {
            let Some(priority) = priority else { continue };
            let suffix = if priority == NO_PRIORITY { String::new() } else { format!(".{priority:05}") };
            put!(self.text, "\t.section\t.{list}_array{suffix},\"aw\"\n\t.p2align\t2\n\t.4byte\t{}", function.name);
        }
    }
}
