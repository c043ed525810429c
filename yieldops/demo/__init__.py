"""The one simulated world, used by the demo, tests and benchmarks."""
