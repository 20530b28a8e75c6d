"""Everything that people read: preview, diff, tables, progress and the HTML report."""
