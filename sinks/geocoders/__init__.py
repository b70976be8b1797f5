"""Services that name the place at a position."""
