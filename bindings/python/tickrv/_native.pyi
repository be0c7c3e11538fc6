import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol, Self, SupportsFloat, SupportsIndex, TypeAlias, final, type_check_only

from typing_extensions import Buffer, disjoint_base

__version__: str
__all__ = [
    "CallResult",
    "Error",
    "GuestError",
    "Lockstep",
    "Mismatch",
    "Retired",
    "RunResult",
    "Simulator",
    "Snapshot",
    "Summary",
    "__version__",
]

_Path: TypeAlias = str | os.PathLike[str]
_Place: TypeAlias = str | SupportsIndex

@type_check_only
class _Array(Protocol):
    """NumPy's types have no `__buffer__` before Python 3.12."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...

@type_check_only
class _Device(Protocol):
    def read(self, offset: int, size: int, /) -> SupportsIndex: ...
    def write(self, offset: int, size: int, value: int, /) -> object: ...

class Error(Exception): ...
class GuestError(Error): ...

class Mismatch(Error):
    aspect: Literal["address", "instruction", "trap", "privilege", "source", "result", "memory", "cycle"]
    number: int
    pc: int

@final
class Retired:
    @property
    def pc(self) -> int: ...
    @property
    def next_pc(self) -> int: ...
    @property
    def bits(self) -> int: ...
    @property
    def length(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def cycle(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def writes(self) -> dict[str, int]: ...
    @property
    def loads(self) -> list[tuple[int, int, int]]: ...
    @property
    def stores(self) -> list[tuple[int, int, int]]: ...
    @property
    def trap(self) -> int | None: ...

@final
class RunResult:
    @property
    def stop(self) -> Literal["exit", "idle", "cycle-limit", "until"]: ...
    @property
    def exit_code(self) -> int | None: ...
    @property
    def cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...

@final
class CallResult:
    @property
    def value(self) -> Any: ...
    @property
    def cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...

@final
class Snapshot: ...

@final
class Summary:
    @property
    def instructions(self) -> int: ...
    @property
    def interrupts(self) -> int: ...
    @property
    def device_accesses(self) -> int: ...
    @property
    def ended(self) -> bool: ...
    @property
    def exit_code(self) -> int | None: ...

@disjoint_base
class Simulator:
    def __new__(
        cls,
        path: _Path,
        platform: tuple[str | None, str | None, Sequence[_Path], str | None],
        base: int | None,
        guest: tuple[Sequence[str], bytes, _Path | None],
        engine: str,
    ) -> Self: ...
    def run(self, max_cycles: int | None = None, *, until: _Place | None = None) -> RunResult: ...
    def step(self) -> Retired | None: ...
    def call(
        self,
        function: str,
        *arguments: SupportsIndex | SupportsFloat | Buffer | _Array | str | None,
        signature: str | None = None,
        max_cycles: int | None = None,
    ) -> CallResult: ...
    def symbol(self, name: str) -> int: ...
    def read(self, place: _Place, size: int | None = None) -> bytearray: ...
    def write(self, place: _Place, data: Buffer | _Array) -> None: ...
    def register(self, register: str | int) -> int: ...
    def set_register(self, register: str | int, value: int) -> None: ...
    def csr(self, csr: str | int) -> int: ...
    def set_csr(self, csr: str | int, value: int) -> None: ...
    def attach(self, base: int, size: int, device: _Device) -> None: ...
    def raise_interrupt(self, bit: int = 11) -> None: ...
    def clear_interrupt(self, bit: int = 11) -> None: ...
    def snapshot(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...
    @property
    def pc(self) -> int: ...
    @pc.setter
    def pc(self, place: _Place) -> None: ...
    @property
    def cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...
    @property
    def output(self) -> str: ...

@final
class Lockstep:
    def __new__(
        cls,
        simulator: Simulator,
        *,
        cycles: bool = False,
        memory: bool = True,
        devices: Sequence[tuple[int, int]] = ...,
        csrs: Sequence[int] = ...,
    ) -> Self: ...
    def check(
        self,
        *,
        pc_rdata: int,
        insn: int,
        rd_addr: int = 0,
        rd_wdata: int = 0,
        trap: int = 0,
        mode: int = 0,
        rs1_addr: int = 0,
        rs1_rdata: int = 0,
        rs2_addr: int = 0,
        rs2_rdata: int = 0,
        mem_addr: int = 0,
        mem_rmask: int = 0,
        mem_wmask: int = 0,
        mem_rdata: int = 0,
        mem_wdata: int = 0,
        cycle: int = 0,
    ) -> bool: ...
    def finish(self) -> Summary: ...
