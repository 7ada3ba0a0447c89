"""Copies the README's figure of support into docs/images, from the folder that `peers_report.py` wrote."""

import shutil
import sys
from pathlib import Path

from common import ROOT

IMAGES = ROOT / "docs" / "images"


def main(report: Path) -> None:
    shutil.copy(report / "gm12878_chr22_10kb/figures/support.svg", IMAGES / "support.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
