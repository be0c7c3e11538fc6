//! HTIF's handshake. `tohost` has 64 bits, so an RV32 guest writes a command in two stores, in either order, or writes
//! only the low word. A low word alone cannot be acted on at once: a character that is odd would read as an exit. So it
//! waits for the high word, for the same store again, for the guest to fall idle, or for a time-out.

use tickrv_host::{GuestMemory, Reply};
use tickrv_image::Program;
use tickrv_isa::Width;

use crate::system::System;
use crate::{Ending, Stop, Trap, TrapDetail, cause};

/// Long enough for an interrupt handler to run between the two stores.
const PATIENCE: u64 = 100_000;

#[derive(Clone, Copy)]
pub(crate) struct Htif {
    pub tohost: u32,
    fromhost: Option<u32>,
    high_written: bool,
    low_written: Option<LowWord>,
    /// The counts to end the run with, when its exit was a low word that was acted on later.
    pub exit_counts: Option<(u64, u64)>,
}

#[derive(Clone, Copy)]
struct LowWord {
    /// The cycles and instructions once the store has retired; unknown until it has.
    counts: Option<(u64, u64)>,
}

impl Htif {
    pub fn find(program: &Program, memory: &dyn GuestMemory) -> Option<Self> {
        let address =
            |name| program.symbol(name).map(|symbol| symbol.address).filter(|&at| memory.read(at, 8).is_some());
        let (tohost, fromhost) = (address("tohost")?, address("fromhost"));
        Some(Self { tohost, fromhost, high_written: false, low_written: None, exit_counts: None })
    }

    pub fn at_reset(self) -> Self {
        Self { high_written: false, low_written: None, exit_counts: None, ..self }
    }

    pub fn is_touched_by(&self, address: u32, width: Width) -> bool {
        address.wrapping_add(width.bytes() - 1).wrapping_sub(self.tohost) < 7 + width.bytes()
    }
}

impl System {
    /// Gives whether the store, which has been made, was to `tohost`.
    #[inline]
    pub fn note_htif_store(&mut self, address: u32, width: Width) -> bool {
        let Some(htif) = self.htif.as_mut().filter(|htif| htif.is_touched_by(address, width)) else { return false };
        let is_high = address >= htif.tohost + 4;
        if htif.low_written.is_some() || htif.high_written && !is_high {
            if !is_high && !htif.high_written {
                self.finish_htif();
            } else {
                self.act_on_tohost();
            }
        } else if is_high {
            // Start-up code that clears `.bss` writes zeros here, and means nothing by them.
            let high = htif.tohost + 4;
            let high_written = self.peek(high, Width::Word) != 0;
            self.htif = self.htif.map(|htif| Htif { high_written, ..htif });
        } else {
            htif.low_written = Some(LowWord { counts: None });
        }
        true
    }

    /// When a low word that waits for its high word will be acted on alone. Call it between instructions.
    pub fn htif_deadline(&mut self) -> Option<u64> {
        let low = self.htif.as_mut()?.low_written.as_mut()?;
        Some(low.counts.get_or_insert((self.clock.cycles(), self.clock.instructions())).0 + PATIENCE)
    }

    /// Whether the last instruction wrote a low word that would be an exit if no high word were to follow.
    pub fn has_new_odd_low_word(&self) -> bool {
        let is_new = |htif: &Htif| htif.low_written.is_some_and(|low| low.counts.is_none());
        self.htif.filter(is_new).is_some_and(|htif| self.peek(htif.tohost, Width::Word) & 1 == 1)
    }

    /// Whether the run's end may yet be dated back to a low word.
    pub fn may_have_exited(&self) -> bool {
        self.htif.is_some_and(|htif| htif.low_written.is_some() || htif.exit_counts.is_some())
    }

    /// Acts on a low word that is waiting, and gives whether there was one.
    pub fn finish_htif(&mut self) -> bool {
        let Some(low) = self.htif.and_then(|htif| htif.low_written) else { return false };
        self.act_on_tohost();
        if let (Some(_), Some(htif)) = (self.stop, &mut self.htif) {
            htif.exit_counts = low.counts;
        }
        true
    }

    fn act_on_tohost(&mut self) {
        let Some(htif) = &mut self.htif else { return };
        (htif.high_written, htif.low_written) = (false, None);
        let Htif { tohost, fromhost, .. } = *htif;
        let command = u64::from(self.peek(tohost + 4, Width::Word)) << 32 | u64::from(self.peek(tohost, Width::Word));
        if command == 0 {
            return;
        }
        match self.host.htif(&mut self.memory, command, self.clock.cycles()) {
            Reply::Exit(code) => return self.stop = Some(Stop::Exited { code, ending: Ending::Htif }),
            Reply::Value(0) => {}
            Reply::Value(reply) => fromhost.into_iter().for_each(|at| self.memory.put(at, &reply.to_le_bytes())),
            Reply::Unknown => {
                // `handle_events` fills in the pc.
                let trap =
                    Trap { cause: cause::ENVIRONMENT_CALL, pc: 0, value: command as u32, detail: TrapDetail::HostCall };
                return self.stop = Some(Stop::Trapped(trap));
            }
        }
        self.memory.put(tohost, &[0; 8]);
    }
}
