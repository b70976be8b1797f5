"""One self-contained HTML page for each analysis."""
