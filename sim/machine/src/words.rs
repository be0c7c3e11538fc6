//! What an instruction's bits mean, wherever they lie. Programs repeat the same words, so each is worked out once.

use rustc_hash::FxHashMap;
use tickrv_float::Rounding;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Class, Decoded, Extensions, Isa, OperandKind};
use tickrv_timing::{CsrAccess, Issue, Response, Role};

use crate::float::FloatMode;
use crate::graph::{Shape, typed_index};
use crate::interpreter::Op;
use crate::{Illegal, Machine};

typed_index!(pub(crate) WordId);

#[derive(Clone, Copy)]
pub(crate) struct DecodedWord {
    pub bits: u32,
    /// Expanded, if it is a compressed form.
    pub decoded: Decoded,
    pub rounding: Rounding,
    pub needs: Extensions,
    pub class: Class,
    pub sources: [Option<Register>; 3],
    pub unused_source: Option<Register>,
    pub destination: Option<Register>,
    pub csr: Option<CsrAccess>,
    pub own_latency: bool,
    pub row: Option<u8>,
    pub role: Role,
    pub accesses_memory: bool,
    /// Whether it may move the stack pointer down, as opposed to setting it.
    pub moves_stack: bool,
    /// For a direct jump, provided that its target is aligned.
    pub shape: Shape,
    pub op: Option<Op>,
}

impl DecodedWord {
    /// Adds what the timing model wants to know of it to an `issue` that has its place.
    pub fn describe(&self, issue: Issue) -> Issue {
        let Self { class, sources, unused_source, destination, csr, own_latency, row, role, .. } = *self;
        Issue { class, sources, unused_source, destination, csr, own_latency, row, role, ..issue }
    }
}

#[derive(Default)]
pub(crate) struct DecodeCache {
    numbers: FxHashMap<(u32, FloatMode), WordId>,
    all: Vec<DecodedWord>,
}

impl DecodeCache {
    #[inline(always)]
    pub fn get(&self, id: WordId) -> Option<&DecodedWord> {
        self.all.get(id.index())
    }
}

impl std::ops::Index<WordId> for DecodeCache {
    type Output = DecodedWord;

    fn index(&self, id: WordId) -> &DecodedWord {
        &self.all[id.index()]
    }
}

/// The address that an expanded instruction at `pc` jumps to, if it is known in advance.
pub(crate) fn direct_target(isa: &Isa, decoded: &Decoded, pc: u32) -> Option<u32> {
    let body = isa.behaviour(decoded.id).1;
    body.constant(body.jump()?.0, &decoded.operands, pc, pc.wrapping_add(decoded.length.into()))
}

impl Machine {
    #[inline]
    pub(crate) fn word_id(&mut self, bits: u32, float: FloatMode) -> Result<WordId, Illegal> {
        if let Some(&known) = self.graph.words.numbers.get(&(bits, float)) {
            return Ok(known);
        }
        let (word, words) = (self.decode(bits, float)?, &mut self.graph.words);
        words.all.push(word);
        Ok(*words.numbers.entry((bits, float)).or_insert(WordId::new(words.all.len() - 1)))
    }

    pub(crate) fn word(&mut self, bits: u32, float: FloatMode) -> Result<&DecodedWord, Illegal> {
        self.word_id(bits, float).map(|id| &self.graph.words[id])
    }

    /// Decodes `bits` for this hart, and remembers nothing.
    pub(crate) fn decode(&self, bits: u32, float: FloatMode) -> Result<DecodedWord, Illegal> {
        const FENCE: u32 = 0x0ff0_000f;
        let role = self.core.role(bits);
        // Caches hold no data of their own, so all that a flush does is in the timing model.
        let written = self.isa.decode(if role == Role::FlushesData { FENCE } else { bits }).ok_or(Illegal::Unknown)?;
        if role == Role::Cfu && !self.cfu_is_enabled() {
            return Err(Illegal::CfuOff);
        }
        let needs = self.isa.instruction(written.id).needs;
        if let Some(missing) = needs.without(self.system.extensions).iter().next() {
            return Err(Illegal::Extension(missing));
        }
        let decoded = self.as_core_decodes(&written)?;
        let (instruction, (class, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
        let uses_fpu = instruction.uses_fpu();
        let rounding = if uses_fpu { self.rounding(&decoded, float)? } else { Rounding::NearestEven };
        let sources = instruction.sources(&decoded.operands);
        let csr = body.csr_use(&decoded.operands);
        let row = [&written, &decoded].into_iter().find_map(|it| self.core.row(self.isa.instruction(it.id).name()));
        let has_own_cycles = self.core.has_own_cycles(row);
        let has_formula = self.core.formula(&Issue { row, ..Issue::new(class, 0) }).is_some();
        let is_timed = body.has_latency() || has_formula;
        let accesses_memory = body.loads() || body.stores();
        let shape = match body.jump() {
            _ if bits == tickrv_host::SEMIHOSTING_HINT => Shape::Slow,
            _ if body.is_system() || uses_fpu && float.status != FloatMode::DIRTY => Shape::Slow,
            // Compiled code would take the description's latency, and not the core's.
            _ if has_own_cycles && body.has_latency() => Shape::Slow,
            None if is_timed => Shape::Timed,
            None => Shape::Straight,
            _ if is_timed || accesses_memory => Shape::Slow,
            Some(_) if direct_target(&self.isa, &decoded, 0).is_some() => Shape::Branch,
            Some((_, None)) => Shape::Indirect,
            Some(_) => Shape::Slow,
        };
        let destination = instruction.destinations(&decoded.operands).first().copied();
        let is_pop = instruction.name() == "addi" && decoded.operands[2] as i32 >= 0;
        Ok(DecodedWord {
            bits,
            moves_stack: destination == Some(register::SP) && sources.contains(&register::SP) && !is_pop,
            decoded,
            rounding,
            needs,
            class,
            sources: std::array::from_fn(|index| sources.get(index).copied()),
            unused_source: (matches!(class, Class::FloatRoot | Class::FloatConvert) && sources.len() == 1)
                .then_some(register::F0 + (bits >> 20 & 31) as Register),
            destination,
            csr: csr.map(|it| CsrAccess { number: it.number, writes: it.writes, clears: it.clears }),
            own_latency: body.has_latency() && !has_own_cycles,
            row,
            role,
            accesses_memory,
            shape,
            op: Op::fast(instruction, &decoded, rounding),
        })
    }

    /// Expands an instruction, unless the core refuses or ignores it.
    fn as_core_decodes(&self, written: &Decoded) -> Result<Decoded, Illegal> {
        const NOP: u32 = 0x13;
        let expanded = self.isa.expand(written);
        // These two may be calls to the host, which only running them can tell.
        let may_call_host = matches!(self.isa.behaviour(expanded.id).0, Class::EnvironmentCall | Class::Breakpoint);
        let responses = [written, &expanded].map(|it| self.core.hart.response_to(self.isa.instruction(it.id).name()));
        match responses.into_iter().find(|&response| response != Response::Works) {
            Some(Response::Nop) => Ok(Decoded { length: written.length, ..self.isa.decode(NOP).expect("addi") }),
            Some(response) if !may_call_host => Err(Illegal::NotOnCore { halts: response == Response::Halts }),
            _ => Ok(expanded),
        }
    }

    /// The mode that a float instruction will use.
    fn rounding(&self, decoded: &Decoded, float: FloatMode) -> Result<Rounding, Illegal> {
        if float.status == FloatMode::OFF {
            return Err(Illegal::FpuOff);
        }
        let rounding = match self.isa.instruction(decoded.id).rounding_operand().map(|index| decoded.operands[index]) {
            None if !self.isa.behaviour(decoded.id).1.rounds() => Some(Rounding::NearestEven),
            None | Some(OperandKind::DYNAMIC_ROUNDING) => float.rounding(),
            Some(mode) => Rounding::from_bits(mode),
        };
        rounding.ok_or(Illegal::RoundingMode)
    }
}
