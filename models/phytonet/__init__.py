"""phytonet, our own model: organs and leaves of a whole scan, in any pose, unit and density."""
