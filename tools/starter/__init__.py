"""The steps of `make starter` that prepare lessons for the small model."""
