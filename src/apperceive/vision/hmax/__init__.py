"""HMAX, and the Bayesian network that Durá-Bernal made of it."""
