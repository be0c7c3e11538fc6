"""Holds a core in lock-step with a simulator, in a cocotb test."""

from collections.abc import Sequence
from typing import Any

from cocotb.triggers import FallingEdge

from ._native import Lockstep, Simulator, Summary

REQUIRED = ["pc_rdata", "insn", "rd_addr", "rd_wdata"]
MEMORY = ["mem_addr", "mem_rmask", "mem_wmask", "mem_rdata", "mem_wdata"]
OPTIONAL = ["trap", "mode", "rs1_addr", "rs1_rdata", "rs2_addr", "rs2_rdata"]
# An unknown bit reads as 0, as it does through DPI.
TWO_STATE = str.maketrans("UXZW-LHuxzwlh", "0000001000001")


def channels(signal: Any, count: int) -> list[int]:
    """The signal's value on each channel, the lowest first."""
    bits = str(signal.value).translate(TWO_STATE)
    width = len(bits) // count
    return [int(bits[start : start + width], 2) for start in range(len(bits) - width, -1, -width)]


async def lockstep(
    simulator: Simulator,
    core: Any,
    clock: Any,
    *,
    prefix: str = "rvfi_",
    cycles: bool = False,
    memory: bool = True,
    devices: Sequence[tuple[int, int]] = (),
    csrs: Sequence[int] = (),
) -> Summary:
    """Checks each instruction that `core` retires, until the program ends. A difference raises `tickrv.Mismatch`.

    `core` is the handle of whatever has the RVFI signals, and they are sampled at the falling edges of `clock`. Start
    this once the core is in reset. The other arguments are those of `tickrv.Lockstep`.
    """
    names = REQUIRED + (MEMORY if memory else []) + [name for name in OPTIONAL if hasattr(core, prefix + name)]
    signals = {name: getattr(core, prefix + name) for name in names}
    valid, edge = getattr(core, prefix + "valid"), FallingEdge(clock)
    count = len(str(valid.value))
    checker = Lockstep(simulator, cycles=cycles, memory=memory, devices=devices, csrs=csrs)
    cycle = 0
    while True:
        await edge
        cycle += 1
        retiring = str(valid.value)
        if "1" not in retiring:
            continue
        values = {name: channels(signal, count) for name, signal in signals.items()}
        for channel, is_valid in enumerate(reversed(retiring)):
            if is_valid == "1" and not checker.check(cycle=cycle, **{name: values[name][channel] for name in names}):
                return checker.finish()
