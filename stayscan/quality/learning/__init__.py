"""The files that `quality calibrate` and `quality train` read and write."""
