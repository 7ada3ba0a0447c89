"""The style, and the panels that draw on an Axes."""
