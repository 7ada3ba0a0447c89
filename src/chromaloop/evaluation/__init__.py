"""Judging loops: support, pile-ups, annotation, hubs, and their report."""
