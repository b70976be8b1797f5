"""The TCP endpoint for T-BOXes and forwarding platforms."""
