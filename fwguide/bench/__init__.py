"""This package runs benchmarks, stores their results and compares their cases.

- `workload` describes what to measure.
- `measure` prepares a benchmark, `rounds` repeats it, and `turns` runs one round of it.
- `files` reads and writes result files, and `upgrade` converts the files of earlier versions.
- `stats` compares cases, `stopping` decides when to stop, and `calibration` tests both.
"""
