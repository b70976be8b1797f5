"""Which days are scored, closed and kept, by the clocks of the events themselves."""
