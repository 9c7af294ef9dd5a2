COVERAGE_BUILD := $(BUILD)/coverage
# Leaves out the tests that trace system calls or build packages, which writing the counts would upset.
# Those on a lab with a kubelet stay in: conftest.py gives them a group.
COVERAGE_SELECTION := -m 'not release_only or xdist_group' \
	--ignore=tests/e2e/packaging/test_deb.py --ignore=tests/e2e/packaging/test_rpm.py

.PHONY: coverage

# The report is written even if a test fails.
coverage:
	@$(INSTALL_MISSING) test coverage
	@$(MAKE) $(PARALLEL) --silent BUILD=$(COVERAGE_BUILD) CFLAGS='-O0 -g --coverage -fprofile-update=atomic' \
		all unit-programs
	@find $(COVERAGE_BUILD) -name '*.gcda' -delete
	@$(PYTHON) tests/run.py --unit $(UNIT_MAINS:%.c=$(COVERAGE_BUILD)/%) --pytest $(TESTS) $(COVERAGE_SELECTION) \
		--binary=$(COVERAGE_BUILD)/installer-guard --quiet --numprocesses=$(TEST_JOBS) --dist=loadgroup \
		$(PYTEST_FLAGS); result=$$?; \
	mkdir -p $(COVERAGE_BUILD)/report && \
	gcovr --root . --filter src/ --filter installer/ --filter include/ --print-summary \
		--html-details $(COVERAGE_BUILD)/report/index.html $(COVERAGE_BUILD)/obj && \
	echo "Each line: $(COVERAGE_BUILD)/report/index.html" && exit $$result
