"""bayesnet."""
