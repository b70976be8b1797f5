"""Vehicle input in files: captures, hex lines, and tables of frames, fixes, stays or trips."""
