"""Lets a simulator start from sources."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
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

        def load(path: StrPath, machine: StrPath | None) -> Self:
            core_name, machine_name = (None if name is None else os.fspath(name) for name in (core, machine))
            words = [files[0], *listed(arguments)]
            return super(Simulator, cls).__new__(
                cls, path, (machine_name, core_name, extensions, isa), base, (words, input, allow_dir), engine
            )

        if len(files) == 1 and Path(files[0]).suffix not in SOURCE_SUFFIXES:
            if flags:
                raise _native.Error(f"{files[0]}: `flags` are for sources, and this is none")
            return load(files[0], machine)
        with tempfile.TemporaryDirectory() as folder:
            flags = [f"-march={isa}", *flags] if isa else flags
            elf = Path(folder, "program.elf")
            build(files, elf, core=core, machine=machine, extensions=extensions, flags=flags)
            return load(elf, machine or "virt")
