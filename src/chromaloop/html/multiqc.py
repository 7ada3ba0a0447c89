"""A report's headline numbers as MultiQC's custom content, which is a JSON file for each table.

MultiQC joins the rows of all files with one id. A later file replaces an earlier one's headings, and any row of the
same name. So each analysis has a table of its own, whose columns are always the same.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd


class Column(NamedTuple):
    title: str
    description: str
    decimals: int = 0
    suffix: str = ""


@dataclass(frozen=True)
class MultiqcTable:
    """`rows` is indexed by sample name. With `general`, the columns join MultiQC's General Statistics."""

    name: str
    title: str
    description: str
    columns: Mapping[str, Column]
    rows: pd.DataFrame
    general: bool = False

    def content(self) -> dict[str, Any]:
        headers = {
            name: {"title": title, "description": description, "format": f"{{:,.{decimals}f}}", "suffix": suffix}
            | {"min": 0, "scale": "Blues"}
            for name, (title, description, decimals, suffix) in self.columns.items()
        }
        rows = self.rows.reindex(columns=list(self.columns)).astype(float)
        return {
            "id": f"chromaloop_{self.name}",
            "section_name": f"chromaloop: {self.title}",
            "description": self.description,
            "plot_type": "generalstats" if self.general else "table",
            "pconfig": {"id": f"chromaloop_{self.name}_table", "title": self.title, "namespace": "chromaloop"},
            "headers": headers,
            "data": {_as_text(str(name)): row.dropna().to_dict() for name, row in rows.iterrows()},
        }


def _as_text(name: str) -> str:
    """MultiQC puts a sample's name into its page as markup."""
    return re.sub(r"""[<>&"'`\\]""", "_", name)
