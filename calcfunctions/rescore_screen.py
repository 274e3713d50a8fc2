"""verdi run calcfunctions/rescore_screen.py ID TEMPERATURE

Score a stored screen's candidates at another temperature (K). No job runs.
"""

import sys

from aiida_lupine.queries.graph import load_workflow
from aiida_lupine.queries.screen import SCREEN_KINDS
from aiida_lupine.workchains.scoring import score

screen = load_workflow(sys.argv[1], SCREEN_KINDS)
scores = score(screen, [row["composition"] for row in screen.outputs.scores["rows"]], float(sys.argv[2]))

print(scores.uuid)
for row in sorted(scores["rows"], key=lambda row: row["conservative"])[:10]:
    print(f"{row['formula']:40} {row['drive']:7.1f} +- {row['sigma']:.1f} meV/atom")
