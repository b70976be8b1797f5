"""Saving all state to a file, and loading it again."""
