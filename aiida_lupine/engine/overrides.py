"""The switch that turns off every change to how AiiDA runs, to tell a fault of ours from one of AiiDA's."""

import os

ENABLED = os.environ.get("AIIDA_LUPINE_PLAIN_ENGINE") != "1"
"""Read once, since the classes are built from it. A daemon has the value that it was started with."""
