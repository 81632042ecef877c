"""Training the network that tells music from talk and noise, on synthetic sound alone."""
