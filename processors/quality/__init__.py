"""From POS events to each terminal's daily and monthly quality."""
