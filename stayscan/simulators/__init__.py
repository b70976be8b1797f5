"""Fleets and districts whose truth is known."""
