//! The two Wishbone ports, each with one transfer outstanding, and the arbiter that they may share.

use crate::description::MAX_STORE_QUEUE;

/// A read that the pipeline waits for. Its data is registered, so it is there a cycle after the acknowledgement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Read {
    #[default]
    None,
    Pending,
    Arrived,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Port {
    /// For each transfer, oldest first, the cycles for which it has yet to hold the bus. Zeros follow.
    transfers: [u16; MAX_STORE_QUEUE],
    /// A read is always the last transfer.
    pub read: Read,
}

impl Port {
    pub fn len(&self) -> usize {
        self.transfers.iter().take_while(|&&cycles| cycles > 0).count()
    }

    /// For which its transfers have yet to hold the bus.
    pub fn cycles_left(&self) -> u32 {
        self.transfers.into_iter().map(u32::from).sum()
    }

    /// The transfer can have the bus from the next cycle on. Call after [`Buses::advance`].
    pub fn send(&mut self, cycles: u16) {
        self.transfers[self.len()] = cycles;
    }

    pub fn send_read(&mut self, cycles: u16) {
        self.send(cycles);
        self.read = Read::Pending;
    }

    /// Gives whether a transfer was acknowledged.
    fn advance(&mut self, is_granted: bool) -> bool {
        let ends = is_granted && self.transfers[0] == 1;
        if ends {
            self.transfers[0] = 0;
            self.transfers.rotate_left(1);
        } else if is_granted {
            self.transfers[0] = self.transfers[0].saturating_sub(1);
        }
        self.read = match self.read {
            Read::Pending if self.len() == 0 => Read::Arrived,
            Read::Pending => Read::Pending,
            _ => Read::None,
        };
        ends
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Buses {
    pub fetch: Port,
    pub data: Port,
    /// On a shared bus: the data port has it. A port keeps the bus for as long as it asks, and then the other one
    /// takes a cycle to win it.
    data_is_granted: bool,
}

/// What the ports show during one cycle.
#[derive(Clone, Copy)]
pub(super) struct Signals {
    pub before: Buses,
    pub fetch_acknowledged: bool,
    pub data_acknowledged: bool,
}

impl Buses {
    /// Takes a shared bus from the fetch port, if the data port asks for it.
    pub fn prefer_data(&mut self) {
        self.data_is_granted |= self.data.len() > 0;
    }

    pub fn advance(&mut self, is_shared: bool) -> Signals {
        let before = *self;
        let fetch_acknowledged = self.fetch.advance(!before.data_is_granted);
        let data_acknowledged = self.data.advance(before.data_is_granted || !is_shared);
        let (fetch_asks, data_asks) = (before.fetch.len() > 0, before.data.len() > 0);
        if is_shared && fetch_asks != data_asks {
            self.data_is_granted = data_asks;
        }
        Signals { before, fetch_acknowledged, data_acknowledged }
    }
}
