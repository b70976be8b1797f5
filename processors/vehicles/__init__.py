"""From position fixes to stays, clusters and each vehicle's home."""
