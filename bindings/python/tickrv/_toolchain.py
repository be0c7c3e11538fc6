"""Builds programs, with the command that lies beside this file."""

import os
import subprocess
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ._native import Error

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Iterable[StrPath]

COMMAND: Path = Path(__file__).with_name("_bin") / "tickrv"


def listed(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def build(
    sources: Paths,
    output: StrPath,
    *,
    core: StrPath | None = None,
    machine: StrPath | None = None,
    extensions: Paths = (),
    flags: Paths = (),
) -> Path:
    """Compiles and links an ELF file as `tickrv build` does, and gives its path.

    `flags` are GCC's, one word each, and come after `-O2 -g`. The sources need no `main`.
    """
    named = [("core", core), ("machine", machine), *(("extension", path) for path in listed(extensions))]
    options = [f"--{name}={os.fspath(value)}" for name, value in named if value is not None]
    words = [*options, "--default-main", "-O2", "-g", *listed(flags), "-o", os.fspath(output), "--", *listed(sources)]
    done = subprocess.run([COMMAND, "build", *words], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    messages = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        raise Error(messages.removeprefix("error: ") or f"the build ended with status {done.returncode}")
    if messages:
        warnings.warn(messages, stacklevel=2)
    return Path(output)
