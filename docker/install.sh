#!/bin/sh
# Installs stayscan with its loops compiled: install.sh SOURCE TARGET, both absolute.
set -eu
source=$1 target=$2

python3 -m venv "$target"
"$target/bin/pip" install --quiet --no-cache-dir --constraint "$source/constraints.txt" "$source"
install -m 755 "$source/docker/with-cache" "$target/bin/"
install -m 644 "$source/docker/load.py" "$target/"

# For any CPU of this architecture, since the image will run on other machines.
export NUMBA_CACHE_DIR="$target/compiled" NUMBA_CPU_NAME=generic
cd "$(mktemp -d)"
"$target/bin/python" "$source/docker/compile.py"
"$target/bin/stayscan" demo --no-serve > /dev/null
chmod -R a+rX "$target"
