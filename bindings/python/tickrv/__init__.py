"""tickrv's cycle-counting RV32 simulator, and its toolchain."""

from ._native import (
    CallResult,
    Error,
    GuestError,
    Lockstep,
    Mismatch,
    Retired,
    RunResult,
    Snapshot,
    Summary,
    __version__,
)
from ._simulator import Simulator
from ._toolchain import COMMAND, build

__all__ = [
    "COMMAND",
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
    "build",
]
