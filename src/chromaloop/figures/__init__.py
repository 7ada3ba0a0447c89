"""The figures of a paper: a locus, and a grid of pile-ups."""
