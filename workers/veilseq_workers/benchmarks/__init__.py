"""Timings of the protocol's pieces in one process, with no network."""
