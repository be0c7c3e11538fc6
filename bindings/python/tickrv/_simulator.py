"""Lets a simulator start from sources."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

from . import _native
from ._toolchain import Paths, StrPath, build, listed

SOURCE_SUFFIXES = {".c", ".i", ".S", ".s", ".sx", ".cc", ".cpp", ".cxx"}


class Simulator(_native.Simulator):
    """A program on a machine, at reset.

    `program` is a file of any format that `tickrv run` takes; or sources, which are built with `flags`. The other
    arguments are as that command's options. `input` is all that the guest can read from its console.
    """

    __slots__ = ()

    def __new__(
        cls,
        program: Paths,
        *,
        core: StrPath | None = None,
        machine: StrPath | None = None,
        extensions: Paths = (),
        isa: str | None = None,
        base: int | None = None,
        flags: Paths = (),
        arguments: Iterable[str] = (),
        input: bytes = b"",
        allow_dir: StrPath | None = None,
        engine: Literal["auto", "interp", "jit"] = "auto",
    ) -> Self:
        files, extensions, flags = listed(program), listed(extensions), listed(flags)
        with ExitStack() as stack:
            if len(files) != 1 or Path(files[0]).suffix in SOURCE_SUFFIXES:
                path = Path(stack.enter_context(TemporaryDirectory()), "program.elf")
                machine, flags = machine or "virt", [f"-march={isa}", *flags] if isa else flags
                build(files, path, core=core, machine=machine, extensions=extensions, flags=flags)
            elif flags:
                raise _native.Error(f"{files[0]}: `flags` are for sources, and this is none")
            else:
                path = Path(files[0])
            core, machine = (None if name is None else os.fspath(name) for name in (core, machine))
            guest = ([files[0], *listed(arguments)], input, allow_dir)
            return super().__new__(cls, path, (machine, core, extensions, isa), base, guest, engine)
