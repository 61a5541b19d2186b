"""The layers and the penalties of `AlignedNetwork`."""
