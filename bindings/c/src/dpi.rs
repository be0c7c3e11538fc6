//! What `tickrv_lockstep.sv` imports.
//!
//! These have names of their own, and are not in the header, because a simulator declares them itself with DPI's types.
//! A bench could not include both declarations.

use std::ffi::c_char;

use crate::Simulator;
use crate::handle::Handle;
use crate::types::{Rvfi, Status};

#[unsafe(no_mangle)]
extern "C" fn tickrv_dpi_new() -> Option<Box<Handle>> {
    crate::tickrv_new()
}

#[unsafe(no_mangle)]
extern "C" fn tickrv_dpi_free(simulator: Option<Box<Handle>>) {
    crate::tickrv_free(simulator);
}

#[unsafe(no_mangle)]
extern "C" fn tickrv_dpi_message(simulator: Simulator<'_>) -> *const c_char {
    crate::tickrv_message(simulator)
}

/// With an empty key, the value is any number of `key=value`, parted by spaces or commas.
#[unsafe(no_mangle)]
unsafe extern "C" fn tickrv_dpi_set(simulator: Simulator<'_>, key: *const c_char, value: *const c_char) -> Status {
    crate::enter(simulator, |state| {
        // SAFETY: DPI passes a `string` so.
        match unsafe { (crate::text(key)?, crate::text(value)?) } {
            ("", list) => list.split([' ', ',']).filter(|it| !it.is_empty()).try_for_each(|setting| {
                let (key, value) = setting.split_once('=').unwrap_or((setting, "on"));
                state.settings.set(key, value)
            })?,
            (_, "") => {}
            (key, value) => state.settings.set(key, value)?,
        }
        Ok(crate::TICKRV_OK)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tickrv_dpi_load(simulator: Simulator<'_>, path: *const c_char) -> Status {
    // SAFETY: DPI passes a `string` so.
    unsafe { crate::tickrv_load(simulator, path) }
}

/// `bytes` are the small fields, in the order of [`Rvfi`] from the lowest up.
#[unsafe(no_mangle)]
extern "C" fn tickrv_dpi_check(
    simulator: Simulator<'_>,
    cycle: u64,
    bytes: u64,
    pc_rdata: u32,
    insn: u32,
    rs1_rdata: u32,
    rs2_rdata: u32,
    rd_wdata: u32,
    mem_addr: u32,
    mem_rdata: u32,
    mem_wdata: u32,
) -> Status {
    let [rs1_addr, rs2_addr, rd_addr, mem_rmask, mem_wmask, mode, trap, _] = bytes.to_le_bytes();
    let rvfi = Rvfi {
        cycle,
        pc_rdata,
        insn,
        rs1_rdata,
        rs2_rdata,
        rd_wdata,
        mem_addr,
        mem_rdata,
        mem_wdata,
        rs1_addr,
        rs2_addr,
        rd_addr,
        mem_rmask,
        mem_wmask,
        mode,
        trap,
    };
    crate::tickrv_check(simulator, Some(&rvfi))
}

#[unsafe(no_mangle)]
extern "C" fn tickrv_dpi_finish(simulator: Simulator<'_>) -> Status {
    crate::tickrv_finish(simulator)
}
