"""Positions: coordinate systems, distances and the places they lie in."""
