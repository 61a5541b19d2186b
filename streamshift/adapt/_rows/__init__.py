"""Stored rows, as methods of every family replay and standardize them."""
