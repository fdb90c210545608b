"""Each module has `measure(api)`, which yields a `Comparison` per workload."""
