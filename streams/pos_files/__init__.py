"""Reads tills' exports, price lists and shop registers."""
