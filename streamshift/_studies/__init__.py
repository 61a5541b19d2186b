"""Adaptation studies: what moved between two files, and which method helps."""
