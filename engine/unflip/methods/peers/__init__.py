"""Standard tools, through their own libraries (the extra `peers`)."""
