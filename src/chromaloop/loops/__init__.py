"""The one loop table: reading, matching, merging and export."""
