"""Variants as intervals, from a VCF or from a table of association results."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import chromosome_key
from chromaloop.io.coordinates import read_intervals
from chromaloop.io.tables import find_column, parse_numbers, source_of
from chromaloop.io.tracks import SPELLINGS

log = logging.getLogger(__name__)

# GENPOS comes last because it is REGENIE's position in bp, but BOLT-LMM's genetic position beside its BP.
POSITION_NAMES = ("pos", "position", "bp", "chr_pos", "chr_position", "base_pair_location", "genpos")
_CHROMOSOME_NAMES = (*SPELLINGS["chrom"], "chr_id", "chr_name")
_ID_NAMES = ("rsid", "id", "snp", "snps", "variant_id", "name", "marker_id", "marker_name")
_VCF_COLUMNS = ("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info")
_PLACE = ("chrom", "pos", "id")
_EMPTY = ("", ".", "-", "NA", "#NA", "N/A", "#N/A", "NR", "na", "nan", "NaN")
_ANY_OTHER_ALLELE = ("<NON_REF>", "<*>", "<X>")


def variant_columns(table: pd.DataFrame) -> dict[str, str | int]:
    """The table's column for each of a VCF's fields that it has. The result is empty if the rows are not variants."""
    if table.empty or find_column(table, *SPELLINGS["start"]):
        return {}
    spellings = {"chrom": _CHROMOSOME_NAMES, "pos": POSITION_NAMES, "id": _ID_NAMES}
    named = {field: name for field in _VCF_COLUMNS if (name := find_column(table, *spellings.get(field, [field])))}
    if {"chrom", "pos"} <= named.keys():
        return dict(named)
    return dict(zip(_VCF_COLUMNS, table.columns, strict=False)) if _is_vcf_without_header(table) else {}


def _is_vcf_without_header(table: pd.DataFrame) -> bool:
    """Whether columns 4 and 5 hold alleles, and column 3 is not the end of that allele, as it would be in BED."""
    if table.shape[1] < 5:
        return False
    position, third, ref, alt = (table.iloc[:1000, place].astype(str) for place in (1, 2, 3, 4))
    is_allele = alt.str.fullmatch(r"(?i)[ACGTN*.,]+|.*[<\[\]].*")
    if not (ref.str.fullmatch("(?i)[ACGTN]+") & is_allele).all() or (alt == ".").all():
        return False
    length = parse_numbers(third)[0] - parse_numbers(position)[0]
    return not ((length >= 0) & (length <= ref.str.len())).all()


def read_variants(chunks: Iterable[pd.DataFrame], columns: dict[str, str | int]) -> Iterator[pd.DataFrame]:
    """The zero-based `chrom start end name` of each chunk's variants, and their own columns under their `own_name`.

    Rows that are left out are counted in the log.
    """
    counts: Counter[str] = Counter()
    found = 0
    for chunk in chunks:
        variants = _intervals(_placed(chunk, columns, counts), counts)
        found += len(variants)
        yield variants
    notes = "; ".join(note.format(f"{count:,}") for note, count in counts.items() if count)
    if not found:
        raise ChromaloopError(f"{source_of(chunk)} holds no variants ({notes}); check that it is the right file")
    if notes:
        log.warning("%s: %s", source_of(chunk), notes)


def own_name(column: Hashable) -> str:
    """The name of an element's own column among the links. Without its prefix, a `score` would pass for the loop's."""
    name = f"column{column + 1}" if isinstance(column, int) else column
    return f"element_own_{name}" if name in ("start", "end") else f"element_{name}"


def _placed(chunk: pd.DataFrame, columns: dict[str, str | int], counts: Counter[str]) -> pd.DataFrame:
    """The rows that have a position, with one variant in each. A VCF's genotypes are left out.

    The columns are `chrom`, `pos` and any `id`, and the others under their `own_name`, as in `element_ref`.
    """
    names = {column: field if field in _PLACE else own_name(field) for field, column in columns.items()}
    has_genotypes = "info" in columns and (isinstance(columns["info"], int) or find_column(chunk, "format"))
    rows = chunk[list(names)] if has_genotypes else chunk
    rows = rows.rename(columns=lambda column: names.get(column) or own_name(column))
    unplaced = rows.chrom.isna() | rows.pos.isna() | rows.chrom.isin(_EMPTY) | rows.pos.isin(_EMPTY)
    counts["left out {} rows without a position"] += int(unplaced.sum())
    rows = rows[~unplaced]
    if rows.chrom.dtype.kind == "f":  # pandas makes floats of a column of integers that has a gap.
        rows = rows.astype({"chrom": np.int64})
    if any(";" in str(name) or " x " in str(name) for name in rows.chrom.unique()):
        rows = _one_variant_per_row(rows, counts)
    rows.attrs = chunk.attrs
    return rows


def _one_variant_per_row(rows: pd.DataFrame, counts: Counter[str]) -> pd.DataFrame:
    """Split the GWAS Catalog's rows for haplotypes (`rs1; rs2`) and for interactions (`rs1 x rs2`)."""
    fields = list(_PLACE)
    lists = rows.reindex(columns=fields).astype(object).fillna(".").astype(str)
    lists = lists.apply(lambda cells: cells.str.split(r"\s*;\s*| x ", regex=True))
    sizes = lists.map(len)
    # The Catalog lists the IDs of unmapped variants too, and then IDs cannot be paired with positions.
    lists["id"] = [ids if len(ids) == size else ["."] * size for ids, size in zip(lists.id, sizes.pos, strict=True)]
    paired = sizes.chrom == sizes.pos
    counts["left out {} rows whose chromosomes and positions do not pair up"] += int((~paired).sum())
    return rows.assign(**{field: lists[field] for field in fields})[paired].explode(fields)


def _intervals(rows: pd.DataFrame, counts: Counter[str]) -> pd.DataFrame:
    """A variant covers its reference allele, and a structural variant the stretch that it changes."""
    chrom, position, _ = (column.to_numpy() for column in read_intervals(rows, "chrom", "pos", "pos"))
    name, ref, alt, info = (_text(rows, field) for field in ("id", "element_ref", "element_alt", "element_info"))
    end = position - 1 + np.fromiter(map(len, ref), np.int64, len(ref))
    unnamed = pd.Series(name, dtype=object).isin(_EMPTY).to_numpy()

    has_extent = np.fromiter(("END=" in cell or "SVLEN=" in cell for cell in info), bool, len(info))
    is_reference = pd.Series(alt, dtype=object).isin(_ANY_OTHER_ALLELE).to_numpy()
    if "element_alt" in rows and "element_info" in rows:
        is_reference = is_reference | ((alt == ".") & (has_extent | unnamed))
    if len(large := np.flatnonzero(has_extent & ~is_reference)):
        end[large] = np.fmax(
            end[large], _structural_ends(chrom[large], position[large], alt[large], info[large], counts)
        )

    # Position 0 is a telomere in a VCF, and an unknown position for PLINK.
    at_zero = (end == 0) & ~is_reference
    counts["left out {} rows at position 0, since positions count from 1"] += int(at_zero.sum())
    counts["left out {} rows without an alternative allele, such as a gVCF's blocks"] += int(is_reference.sum())
    kept = ~is_reference & ~at_zero
    unnamed = unnamed & kept
    places = zip(chrom[unnamed], position[unnamed].tolist(), ref[unnamed], alt[unnamed], strict=True)
    name[unnamed] = [
        f"{on}:{at}:{old}:{new}".removesuffix(":.:.").removesuffix(",<NON_REF>") for on, at, old, new in places
    ]
    variants = pd.DataFrame({"chrom": chrom, "start": np.maximum(position - 1, 0), "end": end, "name": name})
    own = rows.drop(columns=list(_PLACE), errors="ignore").reset_index(drop=True)
    return pd.concat([variants, own], axis=1)[kept]


def _structural_ends(
    chrom: np.ndarray, position: np.ndarray, alt: np.ndarray, info: np.ndarray, counts: Counter[str]
) -> np.ndarray:
    """The last base of each variant according to its END or SVLEN, or NaN if neither describes a stretch."""

    def field(pattern: str) -> pd.Series:
        return pd.Series(info, dtype=object).str.extract(f"(?:^|;){pattern}", expand=False)

    alleles = pd.Series(alt, dtype=object)
    kind = alleles.str.extract("<(DEL|DUP|INV|CNV|INS|TRA|CTX|BND)", expand=False)
    kind = kind.where(kind.notna(), field("SVTYPE=([A-Z]+)"))
    partners = zip(chrom, field("CHR2=([^;]+)"), strict=True)
    leaves = [isinstance(other, str) and chromosome_key(other) != chromosome_key(own) for own, other in partners]
    is_junction = (kind.isin(["TRA", "CTX", "BND"]) | alleles.str.contains(r"[\[\]]")).to_numpy() | leaves
    counts["placed {} translocations at their POS only"] += int(is_junction.sum())

    stated_end = field(r"END=(\d{1,12})\b").astype(float).to_numpy()
    lengths = field(r"SVLEN=([-+\d,.]+)").astype("string").str.extractall(r"(\d{1,12})(?:\.\d*)?")[0].astype(float)
    longest = lengths.groupby(level=0).max().reindex(kind.index).where(kind.isin(["DEL", "DUP", "INV", "CNV"]))
    end = np.where(stated_end > position, stated_end, position + longest.to_numpy())
    return np.where(is_junction, np.nan, end)


def _text(rows: pd.DataFrame, field: str) -> np.ndarray:
    """A column as a new array of strings, with `.` for an empty cell or an absent column."""
    if field not in rows:
        return np.full(len(rows), ".", object)
    return rows[field].astype("string").to_numpy(object, copy=True, na_value=".")
