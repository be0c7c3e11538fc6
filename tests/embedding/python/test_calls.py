import array
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tickrv

KERNELS = Path(__file__).parents[1] / "guest/kernels.c"
GRAVITY = Path(__file__).parents[3] / "firmware/nbody/gravity.c"


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return tickrv.build(KERNELS, tmp_path_factory.mktemp("guest") / "kernels.elf")


@pytest.fixture
def simulator(elf):
    return tickrv.Simulator(elf)


def test_arrays_go_in_and_come_back(simulator):
    a, b = np.random.default_rng(0).random((2, 1000), np.float32)
    assert simulator.call("dot", a, b, np.int64(1000)).value == pytest.approx(a @ b, rel=1e-5)
    x, y = np.arange(6, dtype=np.int32).reshape(2, 3), array.array("i", [10, 20, 30])
    assert simulator.call("add", x[0], x[0], y, 3).value is None
    assert x.tolist() == [[10, 21, 32], [3, 4, 5]]
    assert simulator.call("dot", a[:0], b[:0], 0).value == 0


def test_a_call_takes_the_cycles_that_stepping_through_it_does(simulator):
    a = np.ones(50, np.float32)
    short, long = (simulator.call("dot", a, a, count) for count in (10, 50))
    assert 4 * short.cycles > long.cycles / 2 > short.cycles
    called = simulator.call("count_calls")
    simulator.set_register("ra", simulator.pc)
    back, simulator.pc = simulator.pc, "count_calls"
    steps = [simulator.step() for _ in range(called.instructions)]
    assert (steps[-1].next_pc, sum(step.cycles for step in steps)) == (back, called.cycles)


def test_variables_are_set_up_once_and_keep_what_is_written(simulator):
    simulator.write("table", np.arange(16, dtype=np.float32)[::2])
    assert simulator.call("table_sum").value == 560
    assert np.frombuffer(simulator.read("table"), np.float32)[7] == 14
    assert simulator.call("count_calls").value == 101
    assert simulator.run().exit_code == 0
    assert simulator.call("count_calls").value == 102
    assert simulator.step() is None


def test_scalars_and_strings_follow_the_prototype(simulator):
    assert [simulator.call("length", text).value for text in ("né", b"abc\0", None)] == [3, 3, 0xFFFF_FFFF]
    assert simulator.call("narrow", -100, 100).value == 56
    assert simulator.call("wide", -3, 1 << 40).value == -3 << 40


@pytest.mark.parametrize("toolchain", ["builtin", "gcc"])
@pytest.mark.parametrize("isa", ["rv32im ilp32", "rv32imf ilp32f", "rv32imafdc ilp32d", "rv32e ilp32e"])
def test_arguments_go_where_each_abi_has_them(isa, toolchain):
    isa, abi = isa.split()
    simulator = tickrv.Simulator(KERNELS, isa=isa, flags=[f"-mabi={abi}", f"--toolchain={toolchain}"])
    values = [
        0.5,
        1.25,
        -3,
        -(1 << 33),
        2,
        0.125,
        -7,
        1 << 34,
        9.5,
        10,
        -11,
        1.5,
        np.float32(13),
        14.0,
        15,
        16.5,
        17,
        18.25,
    ]
    assert simulator.call("many", *values).value == sum(float(it) * (index + 1) for index, it in enumerate(values))


def test_with_no_debug_information_floats_need_a_signature():
    simulator, a = tickrv.Simulator(KERNELS, flags=["-g0"]), np.full(4, 2, np.float32)
    assert simulator.call("count_calls").value == 101
    assert simulator.call("dot", a, a, 4, signature="float(const float *, float *, unsigned int)").value == 16
    with pytest.raises(tickrv.Error, match="build with -g, or give a signature"):
        simulator.call("dot", 1.5)


def test_assembly_with_no_start_up_code_can_be_called(tmp_path):
    (tmp_path / "twice.s").write_text(".globl twice\ntwice: fadd.s fa0, fa0, fa0; sw ra, -4(sp); ret")
    assert tickrv.Simulator(tmp_path / "twice.s").call("twice", 1.5, signature="float(float)").value == 3


def test_wrong_calls_are_refused_and_failed_ones_are_undone(simulator):
    a = np.zeros(4, np.float32)
    for message, call in [
        ("argument 1 is an array of double, and the parameter points to float", ("dot", np.zeros(4), a, 4)),
        ("takes 3 arguments, and was given 2", ("dot", a, a)),
        ("argument 3 is a float", ("dot", a, a, 4.5)),
        ("argument 1 is 200, which does not fit in int8_t", ("narrow", 200, 0)),
        ("not contiguous", ("dot", a[::2], a, 2)),
        ("arguments 1 and 2 overlap", ("dot", a[1:], a, 2)),
        ("do not fit in the", ("peek", bytes(1 << 27))),
        ("no integer, float or pointer", ("first", 1)),
        ("is static", ("hidden", 1)),
        ("is not a function", ("table",)),
        ("no symbol", ("absent",)),
    ]:
        with pytest.raises(tickrv.Error, match=message):
            simulator.call(*call)
    before = [simulator.pc, *map(simulator.register, range(64))]
    with pytest.raises(tickrv.GuestError, match=r"(?s)`peek` did not return.*kernels.c:\d+: load access fault"):
        simulator.call("peek", None)
    with pytest.raises(tickrv.GuestError, match="cycle limit"):
        simulator.call("spin", max_cycles=10_000)
    assert [simulator.pc, *map(simulator.register, range(64))] == before
    assert simulator.run().exit_code == 0


def test_the_nbody_check(tmp_path):
    subprocess.run([tickrv.COMMAND, "nbody", "-q", "--keep", tmp_path], check=True)
    simulator = tickrv.Simulator(tmp_path / "nbody.elf")
    assert simulator.run().exit_code == 0
    assert np.frombuffer(simulator.read("res", 4), np.float32)[0] == pytest.approx(-0.5, abs=1e-5)


def test_the_gravity_kernel_agrees_with_numpy(tmp_path):
    (tmp_path / "energy.c").write_text(
        """#include "gravity.h"
        float energy(int n, float *in, float *out) {
            struct bodies bodies = {n, in, in + n, in + 2 * n, in + 3 * n};
            return gravity(&bodies, 0, &(struct field){out, out + n, out + 2 * n, out + 3 * n});
        }"""
    )
    simulator = tickrv.Simulator([tmp_path / "energy.c", GRAVITY], flags=[f"-I{GRAVITY.parent}"])
    bodies, field = np.random.default_rng(1).random((4, 64), np.float32), np.zeros((4, 64), np.float32)
    distances = np.linalg.norm(bodies[:3, :, None] - bodies[:3, None, :], axis=0) + np.diag([np.inf] * 64)
    potential = -(bodies[3] / distances).sum(axis=1)
    assert simulator.call("energy", 64, bodies, field).value == pytest.approx(potential @ bodies[3] / 2, rel=1e-5)
    np.testing.assert_allclose(field[3], potential, rtol=1e-5)
