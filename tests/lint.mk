# What the source archive holds. Git is not asked, since an unpacked archive has none.
PROJECT_FILES = $(sort $(shell find $(DIST_CONTENTS) -name __pycache__ -prune -o -type f ! -name '*~' -print))
C_FILES = $(filter %.c %.h,$(PROJECT_FILES))
# By suffix, or by first line.
scripts = $(sort $(filter $(1),$(PROJECT_FILES)) \
	$(shell awk '/^.!.*$(2)/ { print FILENAME } { nextfile }' $(PROJECT_FILES)))

LINTERS := lint-format lint-layers lint-shell lint-python lint-warnings lint-tidy
.PHONY: lint format $(LINTERS)

lint:
	@$(INSTALL_MISSING) lint
	@$(MAKE) $(PARALLEL) --silent --keep-going --output-sync $(LINTERS)

# Written afresh each time, as it depends on the flags and on which files exist.
.PHONY: compile_commands.json
compile_commands.json: $(PROTOCOLS:%=%.h)
	@$(PYTHON) tests/compile_commands.py $(LIBRARY_SOURCES) $(wildcard tests/*/*.c) $(PROGRAM_SOURCES) -- \
		$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) >$@

format:
	@clang-format -i $(C_FILES)

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	$(PYTHON) tests/layers.py

lint-shell:
	shellcheck --external-sources $(call scripts,%.sh %.bash,[\/ ](ba)?sh)

lint-python:
	flake8 $(call scripts,%.py,python)

lint-warnings:
	$(MAKE) BUILD=$(BUILD)/lint CFLAGS='-O2 -Werror' all unit-programs

lint-tidy: $(PROTOCOLS:%=%.h)
	printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $(shell nproc) -I {} clang-tidy --quiet {} -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics
