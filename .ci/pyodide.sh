#!/usr/bin/env bash
# Puts the playground's runtime into a folder: `.ci/pyodide.sh DIR`. Needs npm and pip.
# The tests and the benchmark find it through GRADWIRE_RUNTIME=DIR.
set -euo pipefail
version=$(sed -n 's/^PYODIDE = "\(.*\)"$/\1/p' "$(dirname "$0")/../viz/playground/runtime.py")
mkdir -p "$1"
cd "$1"
archive=$(npm pack --silent "pyodide@$version")
tar --extract --gzip --file "$archive" --strip-components 1
rm "$archive"
pip download --quiet numpy sympy --only-binary :all: \
    --platform pyemscripten_2026_0_wasm32 --python-version 3.14
