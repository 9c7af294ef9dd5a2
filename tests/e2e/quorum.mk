ROUNDS ?= 10
SEED ?= 0

.PHONY: quorum

quorum: all
	@$(INSTALL_MISSING) test
	QUORUM_ROUNDS=$(ROUNDS) QUORUM_SEED=$(SEED) $(PYTHON) -m pytest --quiet --capture=no --long \
		--binary=$(PROGRAM) tests/e2e/turns/test_quorum.py
