VARIATIONS ?= 20000
FIRST_SEED ?= 0
# The path of another version's kubelet.
KUBELET ?=

.PHONY: differential

differential: all
	@$(INSTALL_MISSING) test
	VARIATIONS=$(VARIATIONS) FIRST_SEED=$(FIRST_SEED) KUBELET=$(KUBELET) $(PYTHON) -m pytest --quiet \
		--show-capture=no --binary=$(PROGRAM) tests/e2e/lint/test_differential.py::test_variations
