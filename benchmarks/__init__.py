"""Speed comparisons, and the plain reference implementations that the tests also use."""
