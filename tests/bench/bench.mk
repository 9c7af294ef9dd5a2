BENCH_ROWS ?=
BENCH_SCALE ?= 1

.PHONY: bench

bench: all
	@$(INSTALL_MISSING) test
	@PYTHONPATH=tests/e2e $(PYTHON) tests/bench/bench.py --binary=$(PROGRAM) --scale=$(BENCH_SCALE) $(BENCH_ROWS)
