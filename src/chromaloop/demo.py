"""A first run that needs no data: a simulated map, its loops and their report."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.calling.call import call_map
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts
from chromaloop.evaluation.evaluate import report_calls
from chromaloop.evaluation.support import support_by_rank
from chromaloop.io.output import StrPath, check_output_folder, whole_folder
from chromaloop.loops.table import write_loops
from chromaloop.maps.write import write_cool

CHROM, RESOLUTION, BINS, WIDTH = "simulated", 10_000, 2_000, 350


@dataclass(frozen=True)
class Demo:
    planted: int
    called: int
    found: int
    page: Path


def run_demo(output: StrPath) -> Demo:
    """Writes `simulated.cool`, `planted.bedpe`, `loops.bedpe` and `report/` into the folder `output`.

    `mutant.cool` is a shallower map that lacks every fourth loop, for trying `compare`.
    """
    check_output_folder(output)
    rng = np.random.default_rng(0)
    borders, corners = domains_with_corner_loops(rng, BINS)
    strengths = rng.uniform(3, 7, len(corners)).tolist()
    counts = simulate_counts(rng, BINS, WIDTH, RESOLUTION, 25, corners, strengths, borders)
    weakened = np.where(np.arange(len(corners)) % 4 == 0, 1, strengths).tolist()
    mutant = simulate_counts(rng, BINS, WIDTH, RESOLUTION, 15, corners, weakened, borders)
    left, right = np.array(corners).T * RESOLUTION
    planted = pd.DataFrame(
        {"chrom1": CHROM, "start1": left, "end1": left + RESOLUTION}
        | {"chrom2": CHROM, "start2": right, "end2": right + RESOLUTION}
    )
    with whole_folder(output) as draft:
        write_cool(counts, CHROM, RESOLUTION, draft / "simulated.cool")
        write_cool(mutant, CHROM, RESOLUTION, draft / "mutant.cool")
        write_loops(planted, draft / "planted.bedpe")
        calls = call_map(draft / "simulated.cool")
        write_loops(calls.loops, draft / "loops.bedpe")
        references = {"planted loops": draft / "planted.bedpe"}
        page = report_calls(calls, [draft / "simulated.cool"], draft / "report", references=references)
    found = int(support_by_rank(calls.loops, planted).supported.iloc[-1])
    return Demo(len(planted), len(calls.loops), found, Path(output) / page.relative_to(draft))
