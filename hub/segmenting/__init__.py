"""The parts of `phytoseg segment`: which files, what is done to each, and the tables and report of a run."""
