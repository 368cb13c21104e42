#!/usr/bin/env bash
# Rebuilds codemirror.min.js from parts.js, with the licence of each package at its top. Needs npm.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$here/parts.js" .
npm install --silent --no-package-lock --prefix . esbuild@0.28.2 @codemirror/commands@6.11.2 \
    @codemirror/lang-python@6.2.1 @codemirror/language@6.13.2 @codemirror/state@6.7.6 \
    @codemirror/view@6.45.0 @lezer/highlight@1.2.5
npx esbuild parts.js --bundle --minify --global-name=CodeMirror --log-level=warning \
    --metafile=inputs.json --outfile=bundle.js
{
    echo "/*! CodeMirror, bundled by build.sh. Do not edit."
    for package in $(grep -oE 'node_modules/(@[^/]+/)?[^/]+' inputs.json | sort -u); do
        printf '\n%s\n\n' "${package#node_modules/}"
        cat "$package"/LICENSE*
    done
    echo "*/"
    cat bundle.js
} >"$here/codemirror.min.js"
