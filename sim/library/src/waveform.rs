//! Writes pins and interrupt lines as a value change dump (IEEE 1364), for GTKWave and its like.

use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, PoisonError};

use tickrv_host::Signal;
use vcd::{IdCode, SimulationCommand, TimescaleUnit, Writer};

use crate::machine::Machine;

/// A dump that is written as the machine runs.
pub struct Waveform<W: Write>(Arc<Mutex<Option<io::Result<Dump<W>>>>>);

struct Dump<W: Write> {
    out: BufWriter<W>,
    wires: Vec<Wire>,
    ticks_a_second: u64,
    clock_hz: u64,
    /// The last time that was written.
    ticks: u64,
}

struct Wire {
    id: IdCode,
    bits: u8,
    value: u32,
}

impl<W: Write + Send + 'static> Waveform<W> {
    /// Records from now on. A failure to write shows at [`Self::finish`].
    pub fn start(machine: &mut Machine, out: W) -> Self {
        let shared = Arc::new(Mutex::new(Some(Dump::begin(machine, out))));
        let waveform = Self(shared.clone());
        machine.inner.record_signals(Box::new(move |cycle, signal, value| {
            let mut state = shared.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(Ok(dump)) = &mut *state
                && let Err(cause) = dump.change(cycle, signal, value)
            {
                *state = Some(Err(cause));
            }
        }));
        waveform
    }

    /// Ends the dump at the machine's present cycle, and gives the writer back.
    pub fn finish(self, machine: &Machine) -> io::Result<W> {
        let mut dump = self.0.lock().unwrap_or_else(PoisonError::into_inner).take().expect("only this takes it")?;
        dump.advance(machine.cycles())?;
        Ok(dump.out.into_inner()?)
    }
}

impl<W: Write> Dump<W> {
    fn begin(machine: &Machine, out: W) -> io::Result<Self> {
        let (mut out, clock_hz) = (BufWriter::new(out), machine.board().clock_hz);
        let mut writer = Writer::new(&mut out);
        let unit = if 1_000_000_000u64.is_multiple_of(clock_hz) { TimescaleUnit::NS } else { TimescaleUnit::PS };
        writer.timescale(1, unit)?;
        let names = |signal: &Signal| {
            let name = signal.name.replace(|it: char| !it.is_ascii_graphic() || it == '$', "_");
            name.rsplit_once('.')
                .map_or(("machine".into(), name.clone()), |(device, pin)| (device.to_owned(), pin.to_owned()))
        };
        let mut wires = Vec::new();
        for device in machine.signals().chunk_by(|one, next| names(one).0 == names(next).0) {
            writer.add_module(&names(&device[0]).0)?;
            for signal in device {
                let id = writer.add_wire(signal.bits.into(), &names(signal).1)?;
                wires.push(Wire { id, bits: signal.bits, value: machine.signal(wires.len()).unwrap_or(0) });
            }
            writer.upscope()?;
        }
        writer.enddefinitions()?;
        let mut dump = Self { out, wires, ticks_a_second: unit.divisor(), clock_hz, ticks: 0 };
        dump.ticks = dump.ticks_at(machine.cycles());
        let mut writer = Writer::new(&mut dump.out);
        writer.timestamp(dump.ticks)?;
        writer.begin(SimulationCommand::Dumpvars)?;
        dump.wires.iter().try_for_each(|wire| wire.write(&mut writer))?;
        writer.end()?;
        Ok(dump)
    }

    fn ticks_at(&self, cycle: u64) -> u64 {
        let ticks = u128::from(cycle) * u128::from(self.ticks_a_second) / u128::from(self.clock_hz);
        ticks.try_into().unwrap_or(u64::MAX)
    }

    fn advance(&mut self, cycle: u64) -> io::Result<()> {
        let ticks = self.ticks_at(cycle);
        if ticks > self.ticks {
            self.ticks = ticks;
            Writer::new(&mut self.out).timestamp(ticks)?;
        }
        Ok(())
    }

    fn change(&mut self, cycle: u64, signal: usize, value: u32) -> io::Result<()> {
        if std::mem::replace(&mut self.wires[signal].value, value) == value {
            return Ok(());
        }
        self.advance(cycle)?;
        self.wires[signal].write(&mut Writer::new(&mut self.out))
    }
}

impl Wire {
    fn write(&self, writer: &mut Writer<impl Write>) -> io::Result<()> {
        match self.bits {
            1 => writer.change_scalar(self.id, self.value != 0),
            bits => writer.change_vector(self.id, (0..bits).rev().map(|bit| (self.value >> bit & 1 == 1).into())),
        }
    }
}
