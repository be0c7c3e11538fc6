"""maturin's build backend, with the `tickrv` command added to the wheel.

maturin makes a wheel of a module or of a program, and not of both. A Python entry point would add the interpreter's
start-up to every compilation, so the program itself is installed. The module keeps a copy beside it, since where scripts
go depends on how pip was called.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import get_requires_for_build_editable, get_requires_for_build_wheel

__all__ = ["build_editable", "build_wheel", "get_requires_for_build_editable", "get_requires_for_build_wheel"]

PLACES = [Path("target/wheel/scripts"), Path("bindings/python/tickrv/_bin")]


def add_command() -> None:
    command = ["cargo", "build", "--release", "--locked", "--bin=tickrv", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines())
    (program,) = (message["executable"] for message in messages if message.get("executable"))
    for place in PLACES:
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(program, place)


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    add_command()
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    add_command()
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)
