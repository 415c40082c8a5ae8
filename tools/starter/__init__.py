"""The steps that turn a teacher into lessons for the starter's network."""
