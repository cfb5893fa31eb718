"""Timings: a race against other runtimes (`make bench`), and pytest-benchmark suites (`make microbench`)."""
