"""The bytes of each command's main tables. `CHROMALOOP_REPIN=1` rewrites the digests after an intended change."""

import hashlib
import json
import os
from pathlib import Path

import chromaloop as cl

PINS = Path(__file__).with_name("pinned.json")


def test_outputs_are_the_pinned_bytes(shared, tmp_path):
    data, out = shared / "data", tmp_path
    gm, other = data / "maps/test/gm12878_chr22_10kb.cool", data / "maps/other"
    calls, peer = out / "gm.bedpe", data / "peers/gm12878_chr22_10kb/mustache.bedpe"
    sox2 = {stage: other / f"mouse_sox2_5kb_{stage}.cool" for stage in ("B", "Ba", "D8", "PSC")}
    tracks = {
        "peaks": {"ctcf": data / "tracks/gm12878_ctcf.hg19.narrowPeak.gz"},
        "motifs": data / "tracks/ctcf_motifs.hg19.bed.gz",
        "states": data / "tracks/gm12878_chromhmm_chr10_chr22.hg19.bed.gz",
    }
    cl.write_loops(cl.call_loops(gm), calls)
    cl.write_loops(cl.call_loops(data / "maps/test/gm12878_chr22_10kb_shallow.hic"), out / "hic.bedpe")
    cl.write_loops(cl.call_loops(gm, region="chr22:30M-33M", resolution="10kb,20kb", model="cgloop"), out / "cg.bedpe")
    cl.write_loops(cl.call_loops(other / "mouse_sox9_10kb_E13.5.cool"), out / "balanced.bedpe")
    cl.write_loops(cl.call_loops(other / "yeast_mitotic_2kb.cool"), out / "yeast.bedpe")
    cl.write_loops(cl.read_loops(data / "formats/cooltools_dots.tsv"), out / "dots.bedpe")
    cl.score_loops(calls, [gm, data / "maps/test/gm12878_chr22_10kb_locus_deep.cool"], out / "scores.tsv")
    cl.merge_loops([calls, peer], out / "merged.bedpe")
    cl.find_hubs(calls, out / "hubs.tsv")
    cl.export_loops(calls, out / "ucsc.txt", to="ucsc")
    cl.annotate(calls, out / "annotated.bedpe", genes=data / "tracks/genes_chr22.hg19.bed.gz", **tracks)
    cl.compare_maps(sox2["B"], sox2["PSC"], out / "changes.tsv")
    cl.pile_up(calls, gm).scores().to_csv(out / "apa.tsv", float_format="%.5g")
    cl.evaluate(
        [calls, peer], gm, out / "evaluation", references=data / "loops/gm12878_hiccups.hg19.bedpe.gz", **tracks
    )
    rows = [f"{stage}\t{'early' if 'B' in stage else 'late'}\t{path}\n" for stage, path in sox2.items()]
    (out / "sheet.in").write_text("sample\tcondition\tmap\n" + "".join(rows))
    cl.run_study(out / "sheet.in", out / "study")
    cl.predict_pairs(data / "formats/deepyy1_pairs.fa").to_csv(out / "yy1.tsv", float_format="%.5g")

    files = sorted(file for file in out.rglob("*") if file.suffix in (".tsv", ".bedpe", ".txt"))
    digests = {file.relative_to(out).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in files}
    if os.environ.get("CHROMALOOP_REPIN"):
        PINS.write_text(json.dumps(digests, indent=1) + "\n")
    assert digests == json.loads(PINS.read_text())
