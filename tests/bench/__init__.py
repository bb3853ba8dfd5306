"""The benchmark: touchlog and agentsview measured from outside. Run it with `make bench`."""
