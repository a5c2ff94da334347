"""The real decoders, at a small size, on the Causal lab's drawn scenes."""
