"""From summed days to the scores, grades and classes that are published."""
