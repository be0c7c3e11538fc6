//! The snapshots that a history replays from, kept within a budget: dense near the present, and sparse far from it.

use tickrv_machine::{Machine, Snapshot};

const MOST: usize = 256;
const MOST_PAGE_BYTES: usize = 512 << 20;
const MOST_LOG_BYTES: usize = 128 << 20;

struct Checkpoint {
    snapshot: Snapshot,
    /// The debugger changed the machine here, so no replay could make it again.
    is_edit: bool,
}

/// In order of their cycles, and never empty.
pub struct Checkpoints(Vec<Checkpoint>);

impl Checkpoints {
    pub fn new(machine: &mut Machine) -> Self {
        Self(vec![Checkpoint { snapshot: machine.snapshot(), is_edit: false }])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The cycle at which history begins.
    pub fn beginning(&self) -> u64 {
        self.0[0].snapshot.cycles()
    }

    fn count_up_to(&self, cycle: u64) -> usize {
        self.0.partition_point(|checkpoint| checkpoint.snapshot.cycles() <= cycle)
    }

    /// The last at or before `cycle`, or else the first of all.
    pub fn up_to(&self, cycle: u64) -> &Snapshot {
        &self.0[self.count_up_to(cycle).saturating_sub(1)].snapshot
    }

    pub fn after(&self, cycle: u64) -> Option<&Snapshot> {
        self.0.get(self.count_up_to(cycle)).map(|checkpoint| &checkpoint.snapshot)
    }

    pub fn add(&mut self, machine: &mut Machine) {
        if self.up_to(machine.cycles()).cycles() != machine.cycles() {
            let checkpoint = Checkpoint { snapshot: machine.snapshot(), is_edit: false };
            self.0.insert(self.count_up_to(machine.cycles()), checkpoint);
            self.thin(machine);
        }
    }

    /// The machine has been changed, so what came after this point will not happen again.
    pub fn add_edit(&mut self, machine: &mut Machine) {
        self.0.retain(|checkpoint| checkpoint.snapshot.cycles() < machine.cycles());
        machine.host_mut().console.replay_log_mut().into_iter().for_each(|log| log.forget_later());
        self.0.push(Checkpoint { snapshot: machine.snapshot(), is_edit: true });
        self.thin(machine);
    }

    /// Call with a checkpoint at the present, which stays.
    fn thin(&mut self, machine: &mut Machine) {
        let now = machine.cycles();
        loop {
            let has_long_log = machine.host().console.replay_log().is_some_and(|log| log.bytes() > MOST_LOG_BYTES);
            if self.len() <= MOST && machine.snapshot_bytes() <= MOST_PAGE_BYTES && !has_long_log {
                return;
            }
            let shortens = (self.beginning() < now).then_some(0);
            let Some(index) = self.least_missed(now).filter(|_| !has_long_log).or(shortens) else { return };
            self.0.remove(index);
            let position = self.0[0].snapshot.log_position();
            machine.host_mut().console.replay_log_mut().into_iter().for_each(|log| log.forget_before(position));
        }
    }

    /// The one whose loss leaves the smallest gap for its distance from the present. The first is not among them.
    fn least_missed(&self, now: u64) -> Option<usize> {
        let cycles = |index: usize| self.0[index.min(self.len() - 1)].snapshot.cycles();
        let loss = |index: usize| (cycles(index + 1) - cycles(index - 1)) as f64 / cycles(index).abs_diff(now) as f64;
        let spare = (1..self.len()).filter(|&index| !self.0[index].is_edit && cycles(index) != now);
        spare.min_by(|&a, &b| loss(a).total_cmp(&loss(b)))
    }
}
