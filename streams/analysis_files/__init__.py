"""What the analyses read."""
