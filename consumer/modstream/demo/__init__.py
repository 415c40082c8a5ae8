"""The real service on a broker inside this process."""
