"""A simulated terminal with planted faults, for the demo, the tests and the benchmarks. Private."""
