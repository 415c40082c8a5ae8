"""Measures how many posts this machine can moderate, and where the time goes."""
