"""Measures a bundle through the graph and the policy that serve it."""
