#!/usr/bin/env bash
# Every linter, with warnings as errors. Code that includes an outside package is checked by the tests that build it.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo check --workspace
cargo clippy --workspace --all-targets -- -D warnings

git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

git ls-files -z 'firmware/*.c' 'benches/*.c' 'tests/support/runtime/*.c' |
    xargs -0 riscv64-unknown-elf-gcc -march=rv32imf -mabi=ilp32f --specs=picolibc.specs \
        -fsyntax-only -Wall -Wextra -Werror -DSIZE=1
