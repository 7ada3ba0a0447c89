"""Judging lists of loops against their map and against independent data, and the report on them."""
