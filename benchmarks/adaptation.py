"""Domain adaptation beside the published figures: `python benchmarks/adaptation.py FOLDER`."""

import argparse
import warnings
from pathlib import Path

import adaptation_choice as choice
import adaptation_spaces as spaces
import adaptation_weighting as weighting

PARTS = {
    part.__name__: part
    for part in (
        weighting.ratios,
        weighting.toys,
        weighting.weighting,
        weighting.speed,
        weighting.tables,
        spaces.heart,
        choice.hospitals,
        choice.own_choice,
        choice.hotels,
        spaces.office,
        spaces.office_stream,
        spaces.gas,
        spaces.digits,
        spaces.source_free,
        spaces.transfer,
        spaces.label_shift,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds 'domains', 'streams' and 'tables'")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The source and the target hardly overlap")
    warnings.filterwarnings("ignore", "These classes have under")
    for name in arguments.only:
        print(f"\n{PARTS[name].__doc__}\n")
        PARTS[name](arguments.folder)
