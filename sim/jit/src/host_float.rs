//! Lends the host's float flags and rounding mode to the guest while compiled code runs, on x86-64.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod mxcsr {
    use std::arch::asm;

    use tickrv_float::{DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW};

    /// All exceptions masked, no flags, round to nearest.
    const DEFAULT: u32 = 0x1f80;
    const FLAGS: u32 = 0x3f;

    #[inline]
    fn read() -> u32 {
        let mut value = 0u32;
        // SAFETY: it writes four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value
    }

    fn write(value: u32) {
        // SAFETY: no reserved bit is set. Between `lend` and `take_back`, the only Rust that runs uses no floats.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack, preserves_flags, readonly)) };
    }

    fn guest_flags(status: u32) -> u32 {
        let flag = |bit: u32, guest: u32| (status >> bit & 1) * guest;
        flag(0, INVALID) | flag(2, DIVIDE_BY_ZERO) | flag(3, OVERFLOW) | flag(4, UNDERFLOW) | flag(5, INEXACT)
    }

    /// While this lives, the thread's float mode is the default, which Rust code assumes. Then the host has its own mode
    /// and flags back.
    pub struct DefaultFloatMode(u32);

    impl DefaultFloatMode {
        #[inline]
        pub fn enter() -> Self {
            let saved = read();
            if saved & !FLAGS != DEFAULT {
                write(DEFAULT);
            }
            Self(saved)
        }
    }

    impl Drop for DefaultFloatMode {
        #[inline]
        fn drop(&mut self) {
            if read() != self.0 {
                write(self.0);
            }
        }
    }

    /// Sets the mode for `frm`, and clears any flag that the guest does not have.
    pub fn lend(frm: u8, fflags: u32) {
        let control = DEFAULT | [0, 3, 1, 2].get(usize::from(frm)).unwrap_or(&0) << 13;
        let status = read();
        if status & !FLAGS != control || guest_flags(status) & !fflags != 0 {
            write(control);
        }
    }

    /// Restores the default mode, and gives the flags that are set.
    pub fn take_back() -> u32 {
        let status = read();
        if status & !FLAGS != DEFAULT {
            write(DEFAULT);
        }
        guest_flags(status)
    }
}

#[cfg(target_arch = "x86_64")]
pub use mxcsr::{DefaultFloatMode, lend, take_back};

#[cfg(not(target_arch = "x86_64"))]
pub struct DefaultFloatMode;

#[cfg(not(target_arch = "x86_64"))]
impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn lend(_frm: u8, _fflags: u32) {}

#[cfg(not(target_arch = "x86_64"))]
pub fn take_back() -> u32 {
    0
}
