"""The steps from a stored conversation to its scores."""
