//! Archives, listings of objects, object conversion and FPGA memory images.
//!
//! [`objcopy`] writes what GNU's does, quirks included. [`memory_image`] writes what a machine's memory holds at reset.
//! Both check everything first and then stream, so that only the output device can make a write fail.

pub mod archive;
pub mod editable;
mod hex;
mod layout;
pub mod memory_image;
pub mod nm;
pub mod objcopy;
pub mod size;
mod wildcard;

pub use memory_image::flat_image;
pub use wildcard::wildcard_matches;

/// Whether a local symbol is a label that a compiler or an assembler made for itself.
pub fn is_temporary(name: &[u8]) -> bool {
    [&b".L"[..], b"..", b"_.L_", b"L0\x01"].iter().any(|prefix| name.starts_with(prefix))
}
