"""Where scouts should go, and what they found."""
