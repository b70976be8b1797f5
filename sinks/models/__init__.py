"""The files that hold trained models."""
