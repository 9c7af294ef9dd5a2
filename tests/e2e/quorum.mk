ROUNDS ?= 20

.PHONY: quorum

quorum: all
	@$(INSTALL_MISSING) test
	QUORUM_ROUNDS=$(ROUNDS) $(PYTHON) -m pytest --quiet --capture=no --binary=$(PROGRAM) \
		tests/e2e/turns/test_quorum.py::test_the_quorum_is_never_lost
