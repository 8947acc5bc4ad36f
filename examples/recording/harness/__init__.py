"""Try `fwguide.record` on models from other libraries."""
