//! What goes into a link: files, objects, their sections and symbols, and the edits made to sections before layout.

mod abi;
mod arch;
mod attributes;
mod files;
mod frames;
mod garbage;
mod globals;
mod got;
mod load;
mod merge;
mod object;
pub mod relocation;
mod section;

pub use files::{Files, Store};
pub use frames::CiePointer;
pub use globals::{GlobalId, Globals, ScriptValue, SymbolRef};
pub use got::Got;
pub use object::{Group, Object, ObjectId, SHF_GNU_RETAIN, Symbol, SymbolSection};
pub use section::{Placement, Properties, Section, SectionId};
