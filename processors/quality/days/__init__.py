"""From a terminal's events to one row for each of its days."""
