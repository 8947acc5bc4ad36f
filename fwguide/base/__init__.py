"""These modules serve every other part: errors, paths, the cache, the machine and the pins."""
