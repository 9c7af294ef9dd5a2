SCHEDULES ?= 1000
FIRST_SEED ?= 0

.PHONY: soak

soak: all
	@$(INSTALL_MISSING) test
	SCHEDULES=$(SCHEDULES) FIRST_SEED=$(FIRST_SEED) $(PYTHON) -m pytest --quiet --binary=$(PROGRAM) \
		tests/e2e/api/test_schedules.py::test_the_invariants_hold
