#!/usr/bin/env bash
# Quantum ESPRESSO and the SSSP pseudopotentials from conda-forge, in .venv/qe (1 GB).
set -euo pipefail

prefix="$(cd "$(dirname "$0")/../.." && pwd)/.venv/qe"
if [ ! -x "$prefix/bin/pw.x" ] || [ ! -d "$prefix/share/sssp/efficiency" ]; then
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Install micromamba, mamba or conda first." >&2
        exit 1
    fi
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge qe=7.5 sssp=1.1
fi
