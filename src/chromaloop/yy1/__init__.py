"""YY1 sites in DNA, and whether two of them look like the anchors of a loop."""
