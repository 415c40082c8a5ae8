"""What an operator does before changing a policy: calibrate on labelled posts, and compare verdicts."""
