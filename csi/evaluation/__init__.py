"""A test set to its scores, by one of our models or from what another system wrote."""
