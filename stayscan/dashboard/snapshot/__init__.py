"""The store's months and residences in memory, for sorting, filtering and counting."""
