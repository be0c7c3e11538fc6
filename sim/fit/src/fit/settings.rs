//! A candidate core, and its text as a core file.

use std::collections::BTreeMap;
use std::fmt::Write;

use tickrv_isa::Class;

use super::experiments::Laboratory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flag {
    ThreeStage,
    FiveStage,
    DecodeStage,
    WriteBackStage,
    OneOutstanding,
    IteratesInMemory,
    Aligner,
    Ahead,
    InExecute,
    LoadOverwrite,
    EarlyJumpSource,
    LateStoreData,
    StaleDecode,
}

/// Each flag's table, its line, and what that means.
const FLAGS: [(Flag, &str, &str, &str); 13] = [
    (Flag::ThreeStage, "pipeline", r#"model = "three-stage""#, "Fetch, execute and memory"),
    (Flag::FiveStage, "pipeline", r#"model = "five-stage""#, "Fetch, decode, execute, memory and write-back"),
    (Flag::DecodeStage, "pipeline", "decode_stage = true", "An instruction is decoded while the last one executes"),
    (Flag::WriteBackStage, "pipeline", "write_back_stage = true", "An access ends while the next instruction executes"),
    (Flag::OneOutstanding, "pipeline", "one_outstanding = true", "A bus has one transfer under way"),
    (
        Flag::IteratesInMemory,
        "pipeline",
        r#"iterate_in_memory = ["mul", "mulh", "div", "divu"]"#,
        "These stall the memory stage",
    ),
    (Flag::Aligner, "fetch", "aligner = true", "A register keeps the high half of a word"),
    (Flag::Ahead, "fetch", "ahead = true", "The next instruction is fetched while this one executes"),
    (Flag::InExecute, "branches", "in_execute = true", "Branches are resolved in the execute stage"),
    (Flag::LoadOverwrite, "hazards", "load_overwrite = true", "Writing a register waits for a load to it"),
    (Flag::EarlyJumpSource, "hazards", "early_jump_source = true", "jalr needs its source a cycle sooner"),
    (Flag::LateStoreData, "hazards", "late_store_data = true", "A store needs its data a cycle later"),
    (Flag::StaleDecode, "hazards", "stale_decode = true", "Interlocks look at the last instruction decoded"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cache {
    pub size: u32,
    pub line: u32,
    pub ways: u32,
    pub is_fifo: bool,
    pub miss_penalty: i64,
    pub store_queue: u32,
    /// The memory that the probes use lies outside it.
    pub is_bypassed: bool,
}

impl Cache {
    pub const USUAL: Self =
        Self { size: 4096, line: 32, ways: 1, is_fifo: false, miss_penalty: 0, store_queue: 2, is_bypassed: false };
}

/// How compressed code is fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HighHalf {
    pub kind: &'static str,
    pub second_word: i64,
    /// What the second word takes beyond that, after a jump.
    pub more_at_target: i64,
    pub kept_half_saves: i64,
}

impl HighHalf {
    pub const ALL: [Self; 3] = [Self::new("kept"), Self::new("refetched"), Self::new("with-next-word")];

    const fn new(kind: &'static str) -> Self {
        Self { kind, second_word: 0, more_at_target: 0, kept_half_saves: 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Settings {
    pub flags: std::collections::BTreeSet<Flag>,
    pub queue: u8,
    /// With no queue.
    pub high_half: Option<HighHalf>,
    pub prediction: Option<&'static str>,
    pub icache: Option<Cache>,
    pub dcache: Option<Cache>,
    /// What `addi` takes.
    pub issue: i64,
    /// By mnemonic, or by a key of `[cycles]` that is no class.
    pub cycles: BTreeMap<String, i64>,
    /// By mnemonic. These replace `cycles`.
    pub formulas: BTreeMap<String, String>,
    pub delays: BTreeMap<Class, i64>,
}

impl Settings {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    /// Whether what a jump or an access takes follows from the shape.
    pub fn is_staged(&self) -> bool {
        self.has(Flag::ThreeStage) || self.has(Flag::FiveStage)
    }

    pub fn longest_delay(&self) -> i64 {
        match (self.has(Flag::ThreeStage), self.has(Flag::FiveStage)) {
            (true, _) => 1,
            (_, true) => 4,
            _ => 6,
        }
    }

    pub fn may_have_formula(class: Class) -> bool {
        matches!(class, Class::Shift | Class::Multiply | Class::MultiplyHigh | Class::Divide | Class::DivideUnsigned)
    }

    pub fn cycles_of(&self, key: &str) -> i64 {
        self.cycles.get(key).copied().unwrap_or(self.issue)
    }

    pub fn to_toml(&self, name: &str, isa: &str, laboratory: &Laboratory) -> String {
        let mut tables: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        let mut add = |table, line: &str, why: &str| {
            tables.entry(table).or_default().push(if why.is_empty() {
                line.into()
            } else {
                format!("{line:30} # {why}")
            });
        };
        FLAGS.iter().filter(|it| self.has(it.0)).for_each(|&(_, table, line, why)| add(table, line, why));
        if self.queue > 0 {
            add("fetch", &format!("queue = {}", self.queue), "Words that are buffered or asked for");
        }
        if let Some(HighHalf { kind, second_word, more_at_target, kept_half_saves }) = self.high_half {
            add("fetch", &format!("high_half = {kind:?}"), "For an instruction that begins in the middle of a word");
            add("fetch", &format!("second_word = {second_word}"), "");
            let at_target = format!("second_word_at_target = {}", (second_word + more_at_target).max(0));
            (more_at_target != 0).then(|| add("fetch", &at_target, ""));
            (kept_half_saves > 0).then(|| add("fetch", &format!("kept_half_saves = {kept_half_saves}"), ""));
        }
        self.prediction.iter().for_each(|kind| add("branches", &format!("prediction = {kind:?}"), ""));
        for (table, line) in self.cycle_lines(laboratory) {
            add(table, &line, "");
        }
        if self.delays.values().any(|&delay| delay > 0) {
            let delays: Vec<_> =
                self.delays.iter().map(|(class, delay)| format!("{} = {delay}", class.name())).collect();
            add("hazards", "# The stall if the very next instruction reads the result.", "");
            add("hazards", &format!("result_delay = {{ {} }}", delays.join(", ")), "");
        }
        for (table, cache) in [("icache", self.icache), ("dcache", self.dcache)] {
            cache
                .iter()
                .flat_map(|cache| self.cache_lines(cache, table == "dcache", laboratory))
                .for_each(|it| add(table, &it, ""));
        }
        let name: String = name.chars().filter(|&it| !it.is_control() && it != '\'').collect();
        let mut text = format!("format = 2\nname = '{name}'\nisa = '{isa}'\n");
        for table in ["pipeline", "fetch", "branches", "icache", "dcache", "cycles", "instructions", "hazards"] {
            tables.get(table).iter().for_each(|lines| _ = writeln!(text, "\n[{table}]\n{}", lines.join("\n")));
        }
        text
    }

    /// A class gets what most of its instructions take, and the others get rows of their own.
    fn cycle_lines(&self, laboratory: &Laboratory) -> Vec<(&'static str, String)> {
        let isa = &laboratory.platform.isa;
        let mut lines = vec![
            ("cycles", "# With nothing in the way, on zero-wait memory.".into()),
            ("cycles", format!("alu = {}", self.issue)),
        ];
        let mut classes: BTreeMap<Class, Vec<(&str, String)>> = BTreeMap::new();
        for (key, cycles) in &self.cycles {
            let value = self.formulas.get(key).map_or_else(|| cycles.to_string(), |formula| format!("{formula:?}"));
            match isa.instruction_named(key) {
                Some(id) => classes.entry(isa.behaviour(id).0).or_default().push((key, value)),
                None => lines.push(("cycles", format!("{key} = {value}"))),
            }
        }
        for (class, members) in classes {
            let share = |value: &&String| members.iter().filter(|member| member.1 == **value).count();
            let suits_class = |value: &&String| Self::may_have_formula(class) || !value.starts_with('"');
            let values = members.iter().map(|member| &member.1).filter(suits_class);
            let commonest = values.max_by_key(share).cloned().unwrap_or_default();
            let usual = if class == Class::Alu { self.issue.to_string() } else { commonest };
            lines.extend((class != Class::Alu).then(|| ("cycles", format!("{} = {usual}", class.name()))));
            let others = members.iter().filter(|member| member.1 != usual);
            lines.extend(
                others.map(|(mnemonic, value)| ("instructions", format!("{mnemonic} = {{ cycles = {value} }}"))),
            );
        }
        lines
    }

    fn cache_lines(&self, cache: &Cache, is_data: bool, laboratory: &Laboratory) -> Vec<String> {
        let mut lines = vec![format!("size = {}\nline = {}\nways = {}", cache.size, cache.line, cache.ways)];
        lines.extend(cache.is_fifo.then(|| "replacement = \"fifo\"".into()));
        match self.has(Flag::FiveStage) {
            true => lines.extend(is_data.then(|| format!("store_queue = {}", cache.store_queue))),
            false => lines.push(format!("miss_penalty = {}", cache.miss_penalty)),
        }
        if is_data {
            let devices =
                laboratory.platform.board.devices.iter().map(|device| (device.base, (device.end() - 1) as u32));
            let ranges: Vec<_> = if cache.is_bypassed { vec![(0, u32::MAX)] } else { devices.collect() };
            let mask = cache.line - 1;
            let ranges: Vec<_> =
                ranges.iter().map(|(first, last)| format!("[{:#x}, {:#x}]", first & !mask, last | mask)).collect();
            lines.push(format!(
                "# The probes try only their own memory: check these ranges.\nuncached = [{}]",
                ranges.join(", ")
            ));
        }
        lines
    }
}
