"""Run a workflow in this process, or hand it to the daemon. Importing it makes garbage collections rarer."""

from aiida_lupine.collector import collect_rarely
from aiida_lupine.engine.daemon import submit
from aiida_lupine.engine.foreground import Watcher, run, without_broker

__all__ = ["Watcher", "run", "submit", "without_broker"]

collect_rarely()
