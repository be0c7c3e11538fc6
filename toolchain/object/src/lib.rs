//! Object conversion and FPGA memory images.
//!
//! [`objcopy`] writes what GNU's does, quirks included. [`memory_image`] writes what a machine's memory holds at reset.
//! Both check everything first and then stream, so that only the output device can make a write fail.

mod hex;
mod layout;
pub mod memory_image;
pub mod objcopy;
mod wildcard;

pub use memory_image::flat_image;
pub use wildcard::wildcard_matches;
