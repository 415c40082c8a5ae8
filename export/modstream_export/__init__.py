"""Turns a checkpoint into a bundle, and proves that the bundle scores as PyTorch does."""
