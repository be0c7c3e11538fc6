#!/usr/bin/env bash
# Makes sure that the tools for one job are there: scripts/setup.sh run|test|lint
# On Debian and its relatives it installs what is missing. Elsewhere it names what to install.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()

fail() {
    printf 'set-up: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# need PACKAGE PROBE...: the Debian package is missing unless the probe succeeds.
need() {
    local package=$1
    shift
    "$@" >/dev/null 2>&1 || missing+=("$package")
}

host_compiler_links() { echo 'int main(void) { return 0; }' | cc -x c -o /dev/null -; }

has_picolibc() { echo '#include <picolibc.h>' | riscv64-unknown-elf-gcc --specs=picolibc.specs -E -; }

has_shared_python() {
    python3 -c 'import os, sysconfig as c; os.stat(os.path.join(*c.get_config_vars("LIBDIR", "LDLIBRARY")))'
}

need_for_test_and_lint() {
    need gcc-riscv64-unknown-elf has riscv64-unknown-elf-gcc
    need picolibc-riscv64-unknown-elf has_picolibc
    # The binding of SoftFloat is built with it.
    need cmake has cmake
    need python3-pip python3 -m pip --version
    need verilator has verilator
}

need_for_test() {
    need_for_test_and_lint
    need g++ has g++
    need pkgconf has pkg-config
    need python3-venv python3 -c 'import ensurepip'
    # cocotb loads Python into the simulator.
    need libpython3-dev has_shared_python
    need clang-19 has clang-19
    need lld-19 has ld.lld-19
    need llvm-19 has llvm-objdump-19
    need qemu-user has qemu-riscv32
    need qemu-system-misc has qemu-system-riscv32
    need iverilog has iverilog
    need gdb-multiarch has gdb-multiarch
    need chromium has chromium
    need valgrind has callgrind_annotate
    need lcov has lcov
    need gcc-12-source test -d /usr/src/gcc-12
    need device-tree-compiler has fdtget
    need newlib-source test -d /usr/src/newlib
    need libmpfr-dev test -e /usr/include/mpfr.h
    need autoconf has autoconf
    need parallel parallel --version
    need groff-base has groff
    need xz-utils has xz
    need z3 has z3
    need csmith has csmith
    need libcsmith-dev test -d /usr/include/csmith
}

need_for_lint() {
    need_for_test_and_lint
    need shellcheck has shellcheck
}

install_missing() {
    ((${#missing[@]} > 0)) || return 0
    has apt-get || fail "please install your system's equivalents of these Debian packages: ${missing[*]}"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if (($(id -u) != 0)); then
        has sudo || fail "please run this as root: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    echo "set-up: installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may hold all that we need.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

rust_version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)

rust_is_recent() {
    local found
    has cargo && found=$(rustc --version) || return
    printf '%s\n' "$rust_version" "$(cut -d ' ' -f 2 <<<"$found")" | sort --version-sort --check=quiet
}

# Debian's own Rust is too old, so it comes from rustup, into the user's home. No profile is changed.
install_rust() {
    echo "set-up: installing Rust with rustup" >&2
    curl --proto '=https' --tlsv1.2 --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --no-modify-path ||
        fail "could not install Rust $rust_version or later: see https://rustup.rs"
}

job=${1-}
case $job in
run) ;;
test) need_for_test ;;
lint) need_for_lint ;;
*) fail "usage: scripts/setup.sh run|test|lint" ;;
esac
need build-essential host_compiler_links

if rust_is_recent; then
    install_missing
elif has rustup; then
    fail "tickrv needs Rust $rust_version or later: please run \`rustup update\`"
elif has apt-get; then
    need curl has curl
    need ca-certificates test -e /etc/ssl/certs/ca-certificates.crt
    install_missing
    install_rust
else
    missing+=("rustc ($rust_version or later, as from https://rustup.rs)")
    install_missing
fi

if [[ $job == lint ]] && ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
    rustup component add clippy rustfmt || fail "please install clippy and rustfmt"
fi
