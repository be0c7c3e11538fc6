//! The test kit, checked without tickrv.

mod cache;
mod programs;
