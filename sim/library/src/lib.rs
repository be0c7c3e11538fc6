#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod call;
mod diagnosis;
mod driving;
pub mod extensions;
mod inspection;
mod locations;
pub mod lockstep;
mod machine;
pub mod numbers;
mod platform;
mod setup;
mod simulator;
mod values;
mod waveform;

pub use driving::{InputQueue, OutputWatcher};
pub use inspection::{backtrace, gdb, profile, trace};
pub use locations::PlaceName;
pub use machine::{Engine, Machine};
pub use platform::{Platform, PlatformSpec, find_board, find_core};
pub use setup::{Guest, load_program, open_folder};
pub use simulator::{Config, Simulator};
pub use tickrv_board::MachineFile;
/// The description of a machine, by the name of [`Config::board`].
pub type Board = MachineFile;
pub use tickrv_debug::Functions;
pub use tickrv_diagnostic::{Diagnostic, Result};
pub use tickrv_host::{AllowedFolder, Bus, Console, Device, Host, Input, Signal};
pub use tickrv_image::{Program, Symbol};
pub use tickrv_isa as isa;
pub use tickrv_isa::{Isa, register};
pub use tickrv_jit::{DefaultFloatMode, Statistics as JitStatistics};
pub use tickrv_machine::{
    Access, AccessFault, Ending, Illegal, Mode, PmpFault, Retired, Snapshot, Stop, Trap, TrapDetail, Watchpoint, cause,
    exit_status,
};
pub use tickrv_timing::{Cause, Core, Cost};
pub use values::{Expectation, Query};
pub use waveform::Waveform;
