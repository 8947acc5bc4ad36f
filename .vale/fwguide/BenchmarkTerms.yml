extends: existence
message: "'%s' is the benchmark's own term. Use it only on the method page, which defines it."
level: error
ignorecase: true
tokens:
  - sittings?
  - laps?
  - calm
