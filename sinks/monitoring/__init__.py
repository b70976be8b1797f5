"""What the long-running commands tell their operators."""
