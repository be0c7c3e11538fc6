//! What an instruction's bits mean, wherever they lie. Programs repeat the same words, so each is worked out once.

use rustc_hash::FxHashMap;
use tickrv_float::Rounding;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Binary, Class, Decoded, InstructionId, Isa, MAX_OPERANDS, Node, OperandKind, length_of};
use tickrv_timing::{CsrAccess, Issue, Response, Role};

use crate::float::FloatMode;
use crate::graph::{Shape, Surroundings, typed_index};
use crate::interpreter::UnplacedOp;
use crate::{Illegal, Machine};

typed_index!(pub(crate) WordId);

/// What the timing model is told of a word, wherever it lies. The fields are those of [`Issue`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WordIssue {
    pub class: Class,
    pub sources: [Option<Register>; 3],
    pub unused_source: Option<Register>,
    pub destination: Option<Register>,
    pub length: u8,
    pub is_partial: bool,
    pub csr: Option<CsrAccess>,
    pub own_latency: bool,
    pub row: Option<u8>,
    pub role: Role,
}

impl WordIssue {
    /// For bits that always trap.
    pub(crate) fn illegal(bits: u32) -> Self {
        let Issue { class, sources, unused_source, destination, is_partial, csr, own_latency, row, role, .. } =
            Issue::new(Class::Illegal, 0);
        Self {
            class,
            sources,
            unused_source,
            destination,
            length: length_of(bits),
            is_partial,
            csr,
            own_latency,
            row,
            role,
        }
    }

    #[inline(always)]
    pub(crate) fn at(
        &self,
        address: u32,
        &Surroundings { fetch_wait, fall_through, lookahead }: &Surroundings,
    ) -> Issue {
        let Self { class, sources, unused_source, destination, length, is_partial, csr, own_latency, row, role } =
            *self;
        Issue {
            class,
            sources,
            unused_source,
            destination,
            address,
            length,
            is_partial,
            fetch_wait,
            csr,
            fall_through,
            own_latency,
            row,
            role,
            lookahead,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DecodedWord {
    pub bits: u32,
    /// Expanded, if it is a compressed form; or one micro-operation of a sequence.
    pub decoded: Decoded,
    /// The instruction as it is written.
    pub written: InstructionId,
    pub issue: WordIssue,
    pub rounding: Rounding,
    pub accesses_memory: bool,
    pub uses_doubles: bool,
    pub has_formula: bool,
    /// Whether it may move the stack pointer down, as opposed to setting it.
    pub moves_stack: bool,
    /// For a direct jump, provided that its target is aligned.
    pub shape: Shape,
    /// The operand that it adds to the pc, if that is how it jumps.
    distance: Option<u8>,
    pub op: Option<UnplacedOp>,
}

impl DecodedWord {
    /// The address that it jumps to from `pc`, if that is known in advance.
    #[inline]
    pub fn direct_target(&self, isa: &Isa, pc: u32) -> Option<u32> {
        match self.distance {
            Some(operand) => Some(pc.wrapping_add(self.decoded.operands[usize::from(operand)])),
            None if matches!(self.shape, Shape::Branch | Shape::Slow) => direct_target(isa, &self.decoded, pc),
            None => None,
        }
    }
}

/// What all the words with one mnemonic have in common, on this hart.
#[derive(Clone, Copy)]
pub(crate) struct Mnemonic {
    nop: Option<Decoded>,
    class: Class,
    row: Option<u8>,
    /// Indices of operands.
    sources: [Option<u8>; 3],
    destination: Option<u8>,
    uses_fpu: bool,
    uses_doubles: bool,
    /// The operands that must name one of RV32E's registers.
    narrow_operands: u8,
    is_sequence: bool,
    has_formula: bool,
    distance: Option<u8>,
    is_system: bool,
    own_latency: bool,
    accesses_memory: bool,
    shape: Shape,
}

#[derive(Default)]
pub(crate) struct DecodeCache {
    numbers: FxHashMap<(u32, u32), WordId>,
    all: Vec<DecodedWord>,
}

impl DecodeCache {
    pub fn with_capacity(words: usize) -> Self {
        Self { numbers: FxHashMap::default(), all: Vec::with_capacity(words) }
    }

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
fn direct_target(isa: &Isa, decoded: &Decoded, pc: u32) -> Option<u32> {
    let body = isa.behaviour(decoded.id).1;
    body.constant(body.jump()?.0, &decoded.operands, pc, pc.wrapping_add(decoded.length.into()))
}

impl Machine {
    #[inline]
    pub(crate) fn word_id(&mut self, bits: u32, float: FloatMode, micro_op: u8) -> Result<WordId, Illegal> {
        let key = (bits, u32::from_le_bytes([float.status, float.frm, micro_op, 0]));
        match self.graph.words.numbers.get(&key) {
            Some(&known) => Ok(known),
            None => {
                let (word, words) = (self.decode_micro_op(bits, float, micro_op)?, &mut self.graph.words);
                words.all.push(word);
                words.numbers.insert(key, WordId::new(words.all.len() - 1));
                Ok(WordId::new(words.all.len() - 1))
            }
        }
    }

    pub(crate) fn word(&mut self, bits: u32, float: FloatMode) -> Result<&DecodedWord, Illegal> {
        self.word_id(bits, float, 0).map(|id| &self.graph.words[id])
    }

    /// Decodes `bits` for this hart, and remembers nothing. Of a sequence it gives the first micro-operation.
    pub(crate) fn decode(&self, bits: u32, float: FloatMode) -> Result<DecodedWord, Illegal> {
        self.decode_micro_op(bits, float, 0)
    }

    /// What the hart makes of an instruction, if it can run it.
    fn checked(&self, written: &Decoded) -> Result<&Mnemonic, Illegal> {
        let mnemonic = self.mnemonics[usize::from(written.id)].get_or_init(|| self.mnemonic(written));
        let mnemonic = mnemonic.as_ref().map_err(|why| *why)?;
        let is_lacking =
            |index: usize| mnemonic.narrow_operands >> index & 1 != 0 && written.operands[index] >= register::A6.into();
        if mnemonic.narrow_operands != 0 && (0..MAX_OPERANDS).any(is_lacking) {
            return Err(Illegal::Extension(self.isa.extension_named("i").expect("it is the base")));
        }
        Ok(mnemonic)
    }

    pub(crate) fn decode_micro_op(&self, bits: u32, float: FloatMode, micro_op: u8) -> Result<DecodedWord, Illegal> {
        const FENCE: u32 = 0x0ff0_000f;
        let role = self.core.role(bits);
        // Caches hold no data of their own, so all that a flush does is in the timing model.
        let meant = if role == Role::FlushesData { FENCE } else { bits };
        let mut written = self.isa.decode_for(meant, self.system.extensions).ok_or(Illegal::Unknown)?;
        if role == Role::Cfu && !self.cfu_is_enabled() {
            return Err(Illegal::CfuOff);
        }
        let mut mnemonic = self.checked(&written).map_err(|why| self.as_programs_own(bits, why))?;
        let written_id = written.id;
        if mnemonic.is_sequence {
            let all = self.isa.micro_ops(&written);
            all.iter().try_for_each(|it| self.checked(it).map(drop))?;
            written = *all.get(usize::from(micro_op)).ok_or(Illegal::Unknown)?;
            mnemonic = self.checked(&written)?;
        }
        let Mnemonic { class, row, own_latency, accesses_memory, uses_doubles, has_formula, distance, .. } = *mnemonic;
        let decoded = Decoded { length: written.length, ..mnemonic.nop.unwrap_or_else(|| self.isa.expand(&written)) };
        if mnemonic.uses_fpu && float.status == FloatMode::OFF {
            return Err(Illegal::FpuOff);
        }
        let instruction = self.isa.instruction(decoded.id);
        let rounding = if mnemonic.uses_fpu { self.rounding(&decoded, float)? } else { Rounding::NearestEven };
        let register = |operand: Option<u8>| operand.map(|operand| instruction.register(operand, &decoded));
        let (sources, destination) = (mnemonic.sources.map(register), register(mnemonic.destination));
        let is_slow = bits == tickrv_host::SEMIHOSTING_HINT || mnemonic.uses_fpu && float.status != FloatMode::DIRTY;
        let shape = if is_slow { Shape::Slow } else { mnemonic.shape };
        let csr = mnemonic.is_system.then(|| self.isa.behaviour(decoded.id).1.csr_use(&decoded.operands)).flatten();
        let first_float = if sources[0].max(destination).is_some_and(register::is_float) { register::F0 } else { 0 };
        let is_pop = || instruction.name() == "addi" && decoded.operands[2] as i32 >= 0;
        let is_unary = matches!(class, Class::FloatRoot | Class::FloatConvert) && matches!(sources, [Some(_), None, _]);
        let issue = WordIssue {
            class,
            sources,
            unused_source: is_unary.then_some(first_float + (bits >> 20 & 31) as Register),
            destination,
            length: length_of(bits),
            is_partial: decoded.length == 0,
            csr: csr.map(|it| CsrAccess { number: it.number, writes: it.writes, clears: it.clears }),
            own_latency,
            row,
            role,
        };
        Ok(DecodedWord {
            bits,
            moves_stack: destination == Some(register::SP) && sources.contains(&Some(register::SP)) && !is_pop(),
            decoded,
            written: written_id,
            issue,
            rounding,
            accesses_memory,
            uses_doubles,
            has_formula,
            shape,
            distance,
            op: UnplacedOp::of(instruction, &decoded, rounding),
        })
    }

    /// Where extensions share an encoding and the hart has neither, names the one that the program was built for.
    #[cold]
    fn as_programs_own(&self, bits: u32, why: Illegal) -> Illegal {
        let needs = self.isa.decode(bits).map(|it| self.isa.instruction(it.id).needs).unwrap_or_default();
        match (why, self.isa.lacking(needs, self.system.extensions).first()) {
            (Illegal::Extension(_), Some(&missing)) => Illegal::Extension(missing),
            _ => why,
        }
    }

    /// `written` is any instruction with that mnemonic.
    fn mnemonic(&self, written: &Decoded) -> Result<Mnemonic, Illegal> {
        let needs = self.isa.instruction(written.id).needs;
        if let Some(&missing) = self.isa.lacking(needs, self.system.extensions).first() {
            return Err(Illegal::Extension(missing));
        }
        let nop = self.as_nop(written)?;
        let decoded = nop.unwrap_or_else(|| self.isa.expand(written));
        let (instruction, (class, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
        let row = [written, &decoded].into_iter().find_map(|it| self.core.row(self.isa.instruction(it.id).name()));
        let has_own_cycles = self.core.has_own_cycles(row);
        let own_latency = body.has_latency() && !has_own_cycles;
        let has_formula = self.core.formula(&Issue { row, own_latency, ..Issue::new(class, 0) }).is_some();
        let is_timed = body.has_latency() || has_formula;
        let node = |value: u16| body.nodes[usize::from(value)];
        let distance = body.jump().and_then(|(target, _)| match node(target) {
            Node::Binary(Binary::Add, a, b) if node(a) == Node::Pc => {
                if let Node::Field(operand) = node(b) {
                    Some(operand)
                } else {
                    None
                }
            }
            _ => None,
        });
        let accesses_memory = body.loads() || body.stores();
        let shape = match body.jump() {
            // Compiled code would take the description's latency, and not the core's.
            _ if body.is_system() || has_own_cycles && body.has_latency() => Shape::Slow,
            None if is_timed => Shape::Timed,
            None => Shape::Straight,
            _ if is_timed || accesses_memory => Shape::Slow,
            Some(_) if direct_target(&self.isa, &decoded, 0).is_some() => Shape::Branch,
            Some((_, None)) => Shape::Indirect,
            Some(_) => Shape::Slow,
        };
        let sources = instruction.source_operands();
        let operands = self.isa.instruction(written.id).syntax.operands.iter().enumerate();
        let integers = operands.filter(|(_, it)| it.kind == OperandKind::IntegerRegister);
        Ok(Mnemonic {
            uses_doubles: instruction.has_double_operand(),
            narrow_operands: if self.isa.has(self.system.extensions, "e") {
                integers.fold(0, |set, (index, _)| set | 1 << index)
            } else {
                0
            },
            is_sequence: body.is_sequence(),
            nop,
            class,
            row,
            sources: std::array::from_fn(|index| sources.get(index).copied()),
            destination: instruction.destination_operands().first().copied(),
            uses_fpu: instruction.uses_fpu(),
            is_system: body.is_system(),
            own_latency,
            has_formula,
            distance,
            accesses_memory,
            shape,
        })
    }

    /// What an instruction comes to if the core ignores it, or an error if the core refuses it.
    fn as_nop(&self, written: &Decoded) -> Result<Option<Decoded>, Illegal> {
        const NOP: u32 = 0x13;
        let expanded = self.isa.expand(written);
        // These two may be calls to the host, which only running them can tell.
        let may_call_host = matches!(self.isa.behaviour(expanded.id).0, Class::EnvironmentCall | Class::Breakpoint);
        let responses = [written, &expanded].map(|it| self.core.hart.response_to(self.isa.instruction(it.id).name()));
        match responses.into_iter().find(|&response| response != Response::Works) {
            Some(Response::Nop) => Ok(self.isa.decode(NOP)),
            Some(response) if !may_call_host => Err(Illegal::NotOnCore { halts: response == Response::Halts }),
            _ => Ok(None),
        }
    }

    /// The mode that a float instruction will use.
    fn rounding(&self, decoded: &Decoded, float: FloatMode) -> Result<Rounding, Illegal> {
        let rounding = match self.isa.instruction(decoded.id).rounding_operand().map(|index| decoded.operands[index]) {
            None if !self.isa.behaviour(decoded.id).1.rounds() => Some(Rounding::NearestEven),
            None | Some(OperandKind::DYNAMIC_ROUNDING) => float.rounding(),
            Some(mode) => Rounding::from_bits(mode),
        };
        rounding.ok_or(Illegal::RoundingMode)
    }
}
