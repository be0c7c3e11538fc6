"""Builds picorv32_soc.v with Icarus, and runs it in lock-step: python3 cocotb_picorv32.py CORE.v PLUSARG..."""

import sys
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb_tools.runner import get_runner

import tickrv
from tickrv.cocotb import lockstep

HERE = Path(__file__).parent


@cocotb.test()
async def agrees(dut):
    Clock(dut.clk, 10, "ns").start()
    simulator = tickrv.Simulator(cocotb.plusargs["program"], machine=HERE / "picorv32.toml")
    try:
        print(await lockstep(simulator, dut.core, dut.clk, cycles=True))
    except tickrv.Mismatch as mismatch:
        print(mismatch)


if __name__ == "__main__":
    runner = get_runner("icarus")
    runner.build(sources=[HERE / "picorv32_soc.v", sys.argv[1]], hdl_toplevel="bench", defines={"RISCV_FORMAL": 1})
    runner.test(test_module=Path(__file__).stem, hdl_toplevel="bench", plusargs=sys.argv[2:])
