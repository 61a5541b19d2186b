"""Boosted oblivious trees that are regrown in the background while their leaves go on learning."""
