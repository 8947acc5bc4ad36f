"""These modules read `examples/` into topics, scripts and regions."""
