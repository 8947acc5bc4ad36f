# The values in topic.toml, bench.toml and claims.toml that pages show.
engine: dasel
scopes:
  - { type: md, expr: "title?" }
  - { type: md, expr: "agree?.all().title?" }
  - { type: md, expr: "differ?.all().title?" }
  - { type: md, expr: "expect?.all().title?" }
  - { type: md, expr: "case?.all().title?" }
  - { type: md, expr: "trap?.all().title?" }
  - { type: md, expr: "trap?.all().symptom" }
  - { type: md, expr: "trap?.all().cause" }
  - { type: md, expr: "trap?.all().fix?.filter(equal(type(),string))" }
  - { type: md, expr: "trap?.all().fix?.filter(equal(type(),object)).all()" }
  - { type: md, expr: "claims?.all().claim?" }
  - { type: md, expr: "claims?.all().finding?" }
