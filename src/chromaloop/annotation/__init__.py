"""What lies in the anchors of loops, and which elements and genes the loops link."""
