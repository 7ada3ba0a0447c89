"""Regions and viewpoints, given by position or by a gene's name."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, Locus, Region, find_chromosome, match_names, parse_length, parse_region
from chromaloop.io.tables import source_of

GENE_FLANK_BINS = 100


def find_region(
    region: Locus,
    chromsizes: Mapping[str, int],
    genes: pd.DataFrame | None,
    resolution: int,
    links: Sequence[pd.DataFrame] = (),
) -> Region:
    """Parse a region, or look up a gene and widen it by GENE_FLANK_BINS on each side and enough for its `links`."""
    if not isinstance(region, str) or ":" in region or match_names([region], chromsizes):
        return parse_region(region, chromsizes)
    if genes is None:
        raise ChromaloopError(
            f"there is no chromosome {region!r}; choose from {listing(chromsizes, 30)}, or give `genes` to name a gene"
        )
    gene, flank = _gene(region, genes), GENE_FLANK_BINS * resolution
    ends = [gene.start - flank, gene.end + flank]
    for table in links:
        own = table[is_any_of(table.gene, [region]) & (table.chrom1 == gene.chrom)]
        ends += [*(own.start1 - flank // 10), *(own.end2 + flank // 10)]
    return Region(gene.chrom, max(int(min(ends)), 0), min(int(max(ends)), chromsizes[gene.chrom]))


def find_viewpoint(viewpoint: Length, region: Region, chromsizes: Mapping[str, int], genes: pd.DataFrame | None) -> int:
    """The viewpoint in bp. It can be `chr8:128.7M`, `128.7M`, an interval (its middle) or a gene (its start)."""
    text = str(viewpoint).strip()
    name, colon, position = text.rpartition(":")
    if genes is not None and not colon and _is_a_name(text, genes):
        gene = _gene(text, genes, region)
        chrom, at = gene.chrom, int(gene.end - 1 if gene.strand == "-" else gene.start)
    elif not position[:1].isdigit():
        raise ChromaloopError(
            f"`viewpoint` is {text!r}; write it like {region.chrom}:1.5M, or give `genes` to name one"
        )
    elif colon and set(position) & set("-–"):
        chrom, start, end = parse_region(text, chromsizes)
        at = (start + end) // 2
    else:
        chrom, at = find_chromosome(name, chromsizes) if colon else region.chrom, parse_length(position)
    if chrom != region.chrom or not region.start <= at < region.end:
        raise ChromaloopError(f"the viewpoint {chrom}:{at:,} lies outside {region}; choose a region that holds it")
    return at


def find_shade(place: Locus, region: Region, chromsizes: Mapping[str, int], genes: pd.DataFrame | None) -> Region:
    """A stretch of `region` to shade. It can be `chr8:128.7M-128.8M`, `128.7M-128.8M` or a gene."""
    text = place.strip() if isinstance(place, str) else ":"
    if ":" in text:
        found = parse_region(place, chromsizes)
    elif genes is not None and _is_a_name(text, genes):
        found = Region(*_gene(text, genes, region)[["chrom", "start", "end"]])
    elif text[:1].isdigit() and set(text) & set("-–"):
        found = parse_region(f"{region.chrom}:{text}", chromsizes)
    else:
        raise ChromaloopError(
            f"`shade` is {text!r}; write it like {region.chrom}:1.5M-1.6M, or give `genes` to name one"
        )
    if found.chrom != region.chrom or found.end <= region.start or found.start >= region.end:
        raise ChromaloopError(f"the shade {found} lies outside {region}; choose a region that holds it")
    return found


def whole_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Merge the overlapping transcripts of each gene into one row of `chrom start end name strand`."""
    rows = genes.sort_values(["chrom", "name", "strand", "start"], ignore_index=True)
    keys = [rows.chrom, rows.name, rows.strand]
    reached = rows.end.groupby(keys).cummax().groupby(keys).shift()
    parts = {"chrom": "first", "start": "min", "end": "max", "name": "first", "strand": "first"}
    return rows.groupby((~(rows.start <= reached)).cumsum()).agg(parts)


def is_any_of(names: pd.Series, asked: Sequence[str]) -> pd.Series:
    """Whether each of `names` is in `asked`. Letter case is ignored only if there is no exact match."""
    names, asked = names.astype(str), [name.strip() for name in asked]
    exact = names.isin(asked)
    return exact if exact.any() else names.str.lower().isin([name.lower() for name in asked])


def _is_a_name(text: str, genes: pd.DataFrame) -> bool:
    """Text that starts with a digit is a position, unless a gene has that name."""
    return not text[:1].isdigit() or bool(is_any_of(genes["name"], [text]).any())


def _gene(name: str, genes: pd.DataFrame, region: Region | None = None) -> pd.Series:
    """Find the gene with this name. If it has several copies, take the one in `region`."""
    found = whole_genes(genes[is_any_of(genes["name"], [name])])
    if found.empty:
        spellings = {each.upper(): each for each in genes["name"].unique()}
        close = [spellings[each] for each in get_close_matches(name.upper(), spellings, 3)]
        advice = f"did you mean {listing(close)}?" if close else "check the name, or give a position"
        raise ChromaloopError(f"{source_of(genes)} has no gene {name!r} on the map's chromosomes; {advice}")
    if region is not None:
        inside = (found.chrom == region.chrom) & (found.end > region.start) & (found.start < region.end)
        found = found[inside] if inside.any() else found
    if len(found) > 1:
        places = listing((Region(*row) for row in found[["chrom", "start", "end"]].to_numpy()), 4)
        raise ChromaloopError(f"{name} is in {len(found)} places ({places}); give the position of one")
    return found.iloc[0]
