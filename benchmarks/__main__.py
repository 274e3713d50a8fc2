"""Run each timing in a process of its own, on one thread, and print its rows."""

import argparse
import os
import subprocess
import sys

NAMES = (
    "evaluation",
    "scaling",
    "batched",
    "arms",
    "relaxation",
    "crystals",
    "correction",
    "learning",
    "ordering",
    "command",
    "interfaces",
    "database",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
parser.add_argument("--models", help="comma-separated; a TensorNet first, then another matgl model")
arguments = parser.parse_args()

environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
if arguments.models:
    environment["LUPINE_TIMED_MODELS"] = arguments.models
print("| Work | Peer | Peer's figure | Ours | Ratio | Notes |\n|---|---|---|---|---|---|", flush=True)
for name in arguments.names or NAMES:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=environment, check=True)
