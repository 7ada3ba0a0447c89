"""Groups of three or more anchors that loops join more tightly than chance would."""
