"""Turns states into machine code. All of Numba's undocumented parts are used here."""
