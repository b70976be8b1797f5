"""What is learnt from scored terminals: the rules' limits, and a random forest."""
