"""Draw the README's picture: python examples/readme_picture.py [FILE]."""

import sys
from pathlib import Path

from streamshift import evaluate, worlds

default = Path(__file__).parents[1] / "docs" / "images" / "tracking.png"
duel = evaluate.compare(worlds.RecurringDrift(period=2500).take(10_000))
duel.plot().savefig(sys.argv[1] if sys.argv[1:] else default, dpi=100)
print(duel)
