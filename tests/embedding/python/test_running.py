import gc
import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest

import tickrv

GUEST = Path(__file__).parents[1] / "guest/driven.c"
GREET, USE_DEVICE, CRASH, COMPUTE, SPIN = range(5)


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return tickrv.build(GUEST, tmp_path_factory.mktemp("guest") / "guest.elf")


def doing(elf, job, **options):
    simulator = tickrv.Simulator(elf, **options)
    simulator.write("job", job.to_bytes(4, "little"))
    return simulator


class Device:
    def __init__(self, simulator):
        self.simulator, self.log = simulator, []
        simulator.attach(0x4000_0000, 8, self)

    def read(self, offset, size):
        return -2 if size == 1 else 41

    def write(self, offset, size, value):
        self.log.append((offset, value, self.simulator.cycles))
        (self.simulator.clear_interrupt if offset else self.simulator.raise_interrupt)()


def test_a_run_has_the_commands_counts(tmp_path):
    source = tmp_path / "a program.c"
    source.write_text("#include <stdio.h>\nint main(int n, char **words) { puts(words[1]); return n + 5; }")
    elf = tickrv.build(source, tmp_path / "a.elf", core="ibex")
    command = [sys.executable, "-m", "tickrv", "run", "--core=ibex", "--json=r.json", elf, "héllo"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 7
    simulator = tickrv.Simulator(elf, core="ibex", arguments=["héllo"])
    result, report = simulator.run(), json.loads((tmp_path / "r.json").read_text())
    assert (result.stop, result.exit_code, simulator.output) == ("exit", 7, "héllo\n")
    assert (result.cycles, simulator.cycles, result.instructions) == (report["cycles"],) * 2 + (report["instructions"],)
    assert simulator.step() is None
    assert tickrv.Simulator(source, core="ibex", arguments=["x"]).run().exit_code == 7


def test_steps_and_runs_mix(elf):
    simulator = tickrv.Simulator(elf)
    first = simulator.step()
    assert (first.pc, first.next_pc, first.cycle, first.cycles) == (simulator.symbol("_start"), simulator.pc, 0, 1)
    assert first.writes == {"gp": simulator.register("x3")}
    assert first.text.startswith("lui") and first.trap is None
    assert simulator.run(until="main").stop == "until" and simulator.pc == simulator.symbol("main")
    load = next(retired for retired in iter(simulator.step, None) if retired.loads)
    assert load.loads == [(simulator.symbol("job"), 4, 0xFFFF_FFFF)]
    before = simulator.cycles
    assert simulator.run(1000).stop == "cycle-limit" and 1000 <= simulator.cycles - before < 1010
    simulator.set_register("a0", -1)
    simulator.set_csr("mscratch", 5)
    assert (simulator.register(10), simulator.csr(0x340)) == (0xFFFF_FFFF, 5)


@pytest.mark.parametrize("engine", ["interp", "jit"])
def test_a_device_raises_and_clears_interrupts(elf, engine):
    simulator = doing(elf, USE_DEVICE, engine=engine)
    device = Device(simulator)
    result = simulator.run()
    assert (result.stop, result.exit_code) == ("idle", None)
    assert [entry[:2] for entry in device.log] == [(0, 42), (4, 0x8000_000B)]
    assert 0 < device.log[0][2] < device.log[1][2] < simulator.cycles
    simulator.raise_interrupt(11)
    assert simulator.step().trap == 0x8000_000B
    assert simulator.run().exit_code & 0xFF == 0xFE


@pytest.mark.parametrize("go", [lambda it: it.run(), lambda it: list(iter(it.step, None))])
def test_what_a_device_raises_comes_out_and_the_guest_can_go_on(elf, go):
    simulator = doing(elf, USE_DEVICE)
    device = Device(simulator)
    device.read = lambda offset, size: simulator.read(0x8000_0000, 4)
    with pytest.raises(tickrv.Error, match="the simulator is running"):
        go(simulator)
    assert device.log == []
    go(simulator)
    assert device.log[0][:2] == (0, 1)


def test_a_simulator_and_its_device_are_collected(elf):
    device = weakref.ref(Device(tickrv.Simulator(elf)))
    gc.collect()
    assert device() is None


def test_a_snapshot_takes_memory_and_the_console_back(elf):
    simulator = doing(elf, GREET, input=b"x")
    snapshot = simulator.snapshot()
    cycles = simulator.run().cycles
    for _ in range(2):
        assert simulator.output == "hello, x\n"
        simulator.restore(snapshot)
        assert simulator.output == "" and simulator.run().cycles == cycles
    simulator.restore(snapshot)
    simulator.write("job", bytes([COMPUTE]))
    assert simulator.run().cycles > 10 * cycles and simulator.output == ""
    with pytest.raises(tickrv.Error, match="another simulator"):
        tickrv.Simulator(elf).restore(snapshot)


def test_ctrl_c_ends_a_run_and_other_threads_run_meanwhile(elf):
    simulator, seen = doing(elf, SPIN), []

    def interrupt_once_it_runs():
        while not seen:
            try:
                simulator.symbol("main")
            except tickrv.Error as error:
                seen.append(str(error))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, interrupt_once_it_runs).start()
    with pytest.raises(KeyboardInterrupt):
        simulator.run()
    assert "is running" in seen[0]
    assert simulator.run(100).stop == "cycle-limit"


def test_errors_have_the_commands_messages(elf, tmp_path):
    (tmp_path / "bad.c").write_text("int main(void) { return missing; }")
    simulator = tickrv.Simulator(elf)
    for message, act in [
        ("absent.elf: cannot read", lambda: tickrv.Simulator("absent.elf")),
        ("the built-in cores are", lambda: tickrv.Simulator(elf, core="ibx")),
        ("(?s)missing.*bad.c:1", lambda: tickrv.Simulator(tmp_path / "bad.c")),
        ("the engines are", lambda: tickrv.Simulator(elf, engine="fast")),
        ("no symbol `absent`", lambda: simulator.read("absent")),
        ("not all memory", lambda: simulator.read(0, 4)),
        ("no size of its own", lambda: simulator.read(0x8000_0000)),
        ("has 4 bytes, and the data has 5", lambda: simulator.write("job", bytes(5))),
        ("no register", lambda: simulator.register("q7")),
        ("does not fit in 32 bits", lambda: simulator.set_register("a0", 1 << 32)),
        ("no CSR", lambda: simulator.csr("satp")),
    ]:
        with pytest.raises(tickrv.Error, match=message):
            act()
    with pytest.raises(tickrv.GuestError, match=r"driven.c:\d+: load access fault"):
        doing(elf, CRASH).run()


def test_lockstep_checks_records(elf):
    first = tickrv.Simulator(elf).step()
    record = {"pc_rdata": first.pc, "insn": first.bits, "rd_addr": 3, "rd_wdata": first.writes["gp"]}
    checker = tickrv.Lockstep(tickrv.Simulator(elf))
    assert checker.check(**record)
    with pytest.raises(tickrv.Mismatch, match="address mismatch at instruction 2") as caught:
        checker.check(**record)
    assert (caught.value.aspect, caught.value.number, caught.value.pc) == ("address", 2, first.pc)
