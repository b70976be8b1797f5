"""Each format of file, reduced to sheets of cells."""
