"""Measurements that are run by hand, since no test is timed."""
