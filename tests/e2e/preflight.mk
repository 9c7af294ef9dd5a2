.PHONY: mistakes

# Writes the table of docs/preflight.md.
mistakes: all
	@$(INSTALL_MISSING) test
	PREFLIGHT_TABLE=$(abspath $(BUILD))/mistakes.md $(PYTHON) -m pytest --quiet --long --binary=$(PROGRAM) \
		tests/e2e/preflight/test_mistake_table.py
	@cat $(BUILD)/mistakes.md
