#!/usr/bin/env bash
# Installs what has been built: scripts/install.sh PREFIX COMMAND LIBRARY
# DESTDIR is put before every path, for packagers.
set -euo pipefail

prefix=$(realpath --canonicalize-missing --no-symlinks "$1")
command=$2
library=$3
bindings=$(dirname "$0")/../bindings/c
root=${DESTDIR-}$prefix

install -D --mode=755 "$command" "$root/bin/tickrv"
install -D --mode=755 "$library" "$root/lib/libtickrv.so.1"
ln -sf libtickrv.so.1 "$root/lib/libtickrv.so"
install -D --mode=644 "$bindings/tickrv.h" "$root/include/tickrv.h"
install -D --mode=644 "$bindings/tickrv_lockstep.sv" "$root/share/tickrv/tickrv_lockstep.sv"

version=$("$command" --version)
template=$(<"$bindings/tickrv.pc.in")
template=${template/@VERSION@/"${version#tickrv }"}
# pkg-config parts flags at spaces.
escaped=${prefix// /\\ }
install -D --mode=644 /dev/stdin "$root/lib/pkgconfig/tickrv.pc" <<<"${template/@PREFIX@/"$escaped"}"
