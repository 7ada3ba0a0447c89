"""One set of contacts, and a writer for every form in which people keep them."""

import gzip
import struct
import zlib
from dataclasses import dataclass, replace

import cooler
import hictkpy
import numpy as np
import pandas as pd

from chromaloop.contacts.simulate import simulate_counts


@dataclass(frozen=True)
class Contacts:
    """`pixels` is cooler's table: the upper triangle, with bins numbered through the whole genome."""

    sizes: dict
    resolution: int
    pixels: pd.DataFrame

    @property
    def bins(self):
        counts = -(-np.array(list(self.sizes.values())) // self.resolution)
        start = np.concatenate([np.arange(count) for count in counts]) * self.resolution
        end = np.minimum(start + self.resolution, np.repeat(list(self.sizes.values()), counts))
        return pd.DataFrame({"chrom": np.repeat(list(self.sizes), counts), "start": start, "end": end})

    def where(self, keep):
        return replace(self, pixels=self.pixels[keep])

    def with_counts(self, counts):
        return replace(self, pixels=self.pixels.assign(count=counts))

    def balanced(self, weights):
        """NaN where a weight is."""
        return self.with_counts(self.pixels["count"] * weights[self.pixels.bin1_id] * weights[self.pixels.bin2_id])

    def lower(self):
        return replace(self, pixels=self.pixels.assign(bin1_id=self.pixels.bin2_id, bin2_id=self.pixels.bin1_id))

    def square(self):
        both = pd.concat([self.pixels, self.lower().pixels]).drop_duplicates(["bin1_id", "bin2_id"])
        return replace(self, pixels=both.sort_values(["bin1_id", "bin2_id"]))

    def dense(self, chrom):
        """The upper triangle of one chromosome."""
        own = np.flatnonzero(self.bins.chrom == chrom)
        cis = self.pixels[self.pixels.bin1_id.isin(own) & self.pixels.bin2_id.isin(own)]
        matrix = np.zeros((len(own), len(own)))
        matrix[cis.bin1_id - own[0], cis.bin2_id - own[0]] = cis["count"]
        return matrix


def from_bands(bands, resolution=10_000):
    """`bands` maps a name to a (bins, width) array, or to a length in bp for an empty chromosome."""
    sizes, tables, origin = {}, [], 0
    for name, band in bands.items():
        if isinstance(band, int):
            sizes[name] = band
        else:
            sizes[name] = len(band) * resolution - resolution // 4
            i, d = np.nonzero(band)
            tables.append(np.stack([origin + i, origin + i + d, band[i, d].astype(np.int64)], axis=1))
        origin += -(-sizes[name] // resolution)
    rows = np.concatenate([np.zeros((0, 3), np.int64), *tables])
    return Contacts(sizes, resolution, pd.DataFrame(rows, columns=["bin1_id", "bin2_id", "count"]))


def planted(bins, loops=(), seed=0, width=150, depth=30.0, **options):
    """A band whose loops are so strong that any working model must rank them first."""
    rng = np.random.default_rng(seed)
    return simulate_counts(rng, bins, min(width, bins), depth=depth, loops=loops, **{"strength": 7.0, **options})


def best(loops, count):
    """The anchors' starts in bins, for the `count` highest scores."""
    top = loops.nlargest(count, "score")
    return set(zip(top.start1 // top.resolution, top.start2 // top.resolution, strict=True))


def write_cool(contacts, uri, square=False, bins=None, **weights):
    table = (contacts.bins if bins is None else bins).assign(**weights)
    dtypes = {"count": contacts.pixels["count"].dtype}
    checks = dict.fromkeys(["boundscheck", "dupcheck", "triucheck"], False)
    cooler.create_cooler(
        str(uri), table, contacts.pixels, dtypes=dtypes, symmetric_upper=not square, mode="a", ordered=True, **checks
    )
    return str(uri)


def write_text(table, path):
    text = table.to_csv(sep="\t", header=False, index=False, na_rep="NaN", float_format="%.7g").encode()
    path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    return str(path)


def write_dump(contacts, path):
    starts, pixels = contacts.bins.start.to_numpy(), contacts.pixels
    table = pixels.assign(bin1_id=starts[pixels.bin1_id], bin2_id=starts[pixels.bin2_id])
    return write_text(table.sort_values(["bin2_id", "bin1_id"]), path)


def write_hicpro(contacts, matrix, bins):
    write_text(contacts.bins.assign(number=lambda table: table.index + 1), bins)
    pixels = contacts.pixels
    return write_text(pixels.assign(bin1_id=pixels.bin1_id + 1, bin2_id=pixels.bin2_id + 1), matrix)


def write_hic_with_hictkpy(contacts, path):
    """Version 9, with no vectors."""
    writer = hictkpy.hic.FileWriter(path, contacts.sizes, contacts.resolution, tmpdir=path.parent, compression_lvl=1)
    writer.add_pixels(contacts.pixels)
    writer.finalize()
    return str(path)


def write_hic(contacts, path, version=8, everything="All", side=64, dense=False, floats=True, wide=False, **vectors):
    """By the published format, since no Python library writes versions 6 to 8 or vectors. Cis contacts only.

    Blocks are `side` bins long. `dense`, `floats` and `wide` choose how they store positions and values.

    A chromosome whose part of a vector is all NaN gets no entry for it, as when Juicer's KR fails to converge.
    """
    size, nine = contacts.resolution, version == 9
    length, value = ("q", "f") if nine else ("i", "d")
    edges = np.cumsum([0, *(-(-each // size) for each in contacts.sizes.values())])
    out = bytearray(b"HIC\0" + _pack("iq", version, 0) + b"made-up\0")
    vector_list_field = len(out)
    out += (_pack("qq", 0, 0) if nine else b"") + _pack("ii", 0, len(contacts.sizes) + 1)
    for name, bp in {everything: sum(contacts.sizes.values()) // 1000 + 1, **contacts.sizes}.items():
        out += name.encode() + b"\0" + _pack(length, bp)
    out += _pack("iii", 1, size, 0)

    i, j, counts = (contacts.pixels[column].to_numpy() for column in contacts.pixels)
    owner, other = np.searchsorted(edges, [i, j], "right")
    matrices = []
    for number in np.unique(owner[owner == other]):
        own, origin, bins = (owner == number) & (other == number), edges[number - 1], np.diff(edges)[number - 1]
        x, y, values, across = i[own] - origin, j[own] - origin, counts[own], bins // side + 1
        depth = np.log2(1 + np.abs(y - x) / 2**0.5 / side).astype(int)
        homes = depth * across + (x + y) // 2 // side if nine else y // side * across + x // side
        entries = []
        for home in np.unique(homes):
            held = homes == home
            block = zlib.compress(_block(x[held], y[held], values[held], version, dense, floats, wide), 1)
            entries.append(_pack("iqi", home, len(out), len(block)))
            out += block
        matrices.append(f"{number}_{number}\0".encode() + _pack("qi", len(out), 51 + 16 * len(entries)))
        out += _pack("iii", number, number, 1) + b"BP\0"
        out += _pack("i4f4i", 0, values.sum(), 0, 0, 0, size, side, across, len(entries)) + b"".join(entries)

    out[8:16] = _pack("q", len(out))
    expected = b"BP\0" + _pack(f"i{length}2{value}ii{value}", size, 2, 1, 1, 1, 1, 1)
    footer = _pack("i", len(matrices)) + b"".join(matrices) + _pack("i", 1) + expected
    out += _pack(length, len(footer)) + footer
    parts = [
        (name, number, vector[edges[number - 1] : edges[number]])
        for name, vector in vectors.items()
        for number in range(1, len(edges))
        if not np.isnan(vector[edges[number - 1] : edges[number]]).all()
    ]
    if parts:
        out += _pack("i", 1) + b"KR\0" + expected
        list_size = 4 + sum(len(name) + 20 + struct.calcsize(length) for name, _, _ in parts)
        if nine:
            out[vector_list_field : vector_list_field + 16] = _pack("qq", len(out), list_size)
        start, data = len(out) + list_size, bytearray()
        out += _pack("i", len(parts))
        for name, number, part in parts:
            # Juicer pads its vectors.
            stored = _pack(length, len(part) + 1) + np.append(part, 0).astype(f"<{value}").tobytes()
            out += name.encode() + b"\0" + _pack("i", number) + b"BP\0"
            out += _pack(f"iq{length}", size, start + len(data), len(stored))
            data += stored
        out += data
    path.write_bytes(out)
    return str(path)


def _block(x, y, counts, version, dense, floats, wide):
    if version == 6:
        return _pack("i", len(x)) + np.rec.fromarrays([x, y, counts], dtype="<i4,<i4,<f4").tobytes()
    place, value = "i" if wide else "h", "<f4" if floats else "<i2"
    head = _pack("iiib", len(x), x.min(), y.min(), floats) + (_pack("bb", wide, wide) if version == 9 else b"")
    x, y = x - x.min(), y - y.min()
    if dense:
        cells = np.full((y.max() + 1, x.max() + 1), np.nan if floats else -(2**15), value)
        cells[y, x] = counts
        return head + _pack("bih", 2, cells.size, cells.shape[1]) + cells.tobytes()
    order = np.lexsort([x, y])
    records = np.rec.fromarrays([x[order], counts[order]], dtype=[("x", f"<{place}"), ("count", value)])
    rows, starts = np.unique(y[order], return_index=True)
    runs = zip(rows, np.split(records.view(np.ndarray), starts[1:]), strict=True)
    body = b"".join(_pack(2 * place, row, len(run)) + run.tobytes() for row, run in runs)
    return head + _pack(f"b{place}", 1, len(rows)) + body


def _pack(layout, *values):
    return struct.pack(f"<{layout}", *values)
