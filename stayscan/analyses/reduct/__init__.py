"""The files that `stayscan reduct` reads and writes."""
