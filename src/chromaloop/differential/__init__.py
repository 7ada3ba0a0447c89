"""Loops that change between conditions: counts, the model, and their report."""
