"""What every method shares: declarations, data, sharding, kernels and charts."""
