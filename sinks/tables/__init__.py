"""Results as a table for the terminal, JSON Lines, CSV or XLSX."""
