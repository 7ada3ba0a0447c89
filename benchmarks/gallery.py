"""Runs the commands in the gallery of docs/figures.md on the real maps, and puts small copies in docs/images."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, ROOT
from PIL import Image

SHRINK = 0.6


def main() -> None:
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/figures.md").read_text(), re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in (*DATA.glob("maps/*/*"), *DATA.glob("tracks/*")):
            (folder / file.name).symlink_to(file)
        subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True)
        for figure in folder.glob("*.png"):
            image = Image.open(figure).convert("RGB")
            image = image.resize([round(SHRINK * side) for side in image.size], Image.Resampling.LANCZOS)
            image.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / "docs/images" / figure.name, optimize=True)


if __name__ == "__main__":
    main()
