#!/usr/bin/env bash
# Every linter, with warnings as errors. Code that includes an outside package is checked by the tests that build it.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo check --workspace
cargo clippy --workspace --all-targets -- -D warnings

git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

tools=target/python-tools
if ! cmp --quiet bindings/python/requirements.txt $tools/requirements.txt; then
    rm -rf $tools
    python3 -m pip install --quiet --no-deps --no-compile --target $tools -r bindings/python/requirements.txt
    cp bindings/python/requirements.txt $tools
fi
$tools/bin/ruff check --no-cache
$tools/bin/ruff format --no-cache --check --exclude '*.md'
PYTHONPATH=$tools python3 -m mypy --cache-dir=target/mypy

verilator --lint-only -Wall bindings/c/tickrv_lockstep.sv
git ls-files -z 'tests/embedding/*.c' 'benches/hosts/*.c' ':!tests/embedding/guest' |
    xargs -0 cc -fsyntax-only -Wall -Wextra -Werror -Ibindings/c

gcc=(riscv64-unknown-elf-gcc -march=rv32imf -mabi=ilp32f -fsyntax-only -Wall -Wextra -Werror -Ifirmware/start)

# The firmware, on its own headers and for a machine that has every device.
git ls-files -z 'firmware/*.c' 'tests/firmware/*.c' ':!firmware/picolibc' |
    xargs -0 "${gcc[@]}" -ffreestanding -nostdinc -Ifirmware/include -Ifirmware/libc/include -Ifirmware/nbody \
        -DMACHINE_{IDLE_IS_END,UART16550,CONSOLE,FINISHER,EXIT,STACK_SIZE,MAY_BE_QEMU,LINE_STATUS}=0x10000

git ls-files -z 'firmware/picolibc/*.c' 'benches/programs/*.c' 'tests/support/runtime/*.c' 'tests/nbody/*.c' \
    'tests/debugging/*.c' 'tests/embedding/guest/*.c' |
    xargs -0 "${gcc[@]}" --specs=picolibc.specs -DSIZE=100

# Verilator lints the RTL benches as the tests build them.
git ls-files -z 'tests/rtl/guest/*.c' |
    xargs -0 -r "${gcc[@]}" --specs=picolibc.specs -Ifirmware/nbody -D{COUNTER,TIMER_PERIOD,POINTS,BODIES,CASES,SEED,HAS_PMP}=1
