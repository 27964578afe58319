"""Layers that the networks share, each in plain torch and, for the CPU, as a compiled kernel."""
