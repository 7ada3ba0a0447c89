"""The HTML page that every report is."""
