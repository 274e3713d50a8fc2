#!/bin/bash
# install.sh PYTHON FOLDER: an environment for MACE and one for MatterSim, each on top of that Python's packages.
set -euo pipefail
python=$1 folder=$2
site='import sysconfig; print(sysconfig.get_path("purelib"))'

environment() {
    local own=$folder/$1/bin/python
    "$python" -m venv --without-pip "$folder/$1"
    echo "import site; site.addsitedir('$("$python" -c "$site")')" > "$("$own" -c "$site")/shared.pth"
    "$own" -m pip install --quiet --no-deps "${@:2}"
}

environment mace mace-torch e3nn==0.4.4 configargparse gitdb GitPython h5py lmdb matscipy orjson prettytable \
    python-hostlist smmap torch-ema wcwidth
environment mattersim mattersim deprecated loguru torch-ema torch_runstats wrapt
