.PHONY: mistakes

# Writes $(BUILD)/mistakes.md, whose rows are published as docs/mistakes.tsv.
mistakes: all
	@$(INSTALL_MISSING) test
	PREFLIGHT_TABLE=$(abspath $(BUILD))/mistakes.md $(PYTHON) -m pytest --quiet --long --binary=$(PROGRAM) \
		tests/e2e/preflight/test_mistake_table.py
	@cat $(BUILD)/mistakes.md
