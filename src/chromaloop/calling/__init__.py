"""Calling and scoring loops.

A *band* is the pixels near the diagonal of one stretch of a chromosome, and a *piece* says which stretch to read.
A band is screened in horizontal *strips*, and the network scores it in *blocks* of 4 × 4 pixels. A model's *card*
is its description and settings. A *dot* is a call that passes the dot test with q < 0.1.

`plan` chooses what to do, `region` does it for one chromosome, and `caller` for one band.
"""
