"""A versioned value with compare-and-set: one consensus for each version, all in the same registers."""
