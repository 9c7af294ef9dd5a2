# The distribution's interpreter, which sees the distribution's pytest.
PYTHON ?= /usr/bin/python3
# Most tests wait rather than compute, so run two for each core. Each worker has its own API server.
TEST_JOBS ?= $(shell cores=$$(nproc); echo $$((cores > 4 ? 8 : cores * 2)))
TESTS ?= tests/e2e
# What `make check` leaves out although it needs no kubelet: the packages, and the seeded or exhaustive runs.
LEFT_TO_TEST := packaging api/test_schedules.py disk/test_model.py disk/test_power_cuts.py project/test_fuzz.py \
	turns/test_quorum.py turns/test_turn_model.py
INSTALL_MISSING := tests/setup/install.sh

SANITIZE_BUILD := $(BUILD)/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# Fortified calls would bypass ASan's checks.
SANITIZE_FLAGS := BUILD=$(SANITIZE_BUILD) LDFLAGS='$(SANITIZERS)' \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -U_FORTIFY_SOURCE $(SANITIZERS)'
# Compile on every core, unless the caller chose a number of jobs.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
UNIT_MAINS := $(filter tests/unit/test_%,$(UNIT_SOURCES))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(UNIT_MAINS),$(UNIT_SOURCES)))
UNIT_PROGRAMS := $(UNIT_MAINS:%.c=$(BUILD)/%)
RUN_TESTS := $(PYTHON) tests/run.py --unit $(UNIT_PROGRAMS) $(UNIT_MAINS:%.c=$(SANITIZE_BUILD)/%)

.PHONY: build-deps check demo test test-long test-unit test-prerequisites unit-programs sanitized

build-deps:
	@$(INSTALL_MISSING) build

demo:
	@$(INSTALL_MISSING) demo
	@$(MAKE) $(PARALLEL) --silent all
	@tests/demo.sh $(PROGRAM)

# The quick run, on one build. release_only marks the tests with a kubelet, a package, strace or an earlier
# release, and conftest.py gives a group to those that share a lab.
check:
	@$(INSTALL_MISSING) test
	@$(MAKE) $(PARALLEL) --silent all unit-programs
	@$(PYTHON) tests/run.py --unit $(UNIT_PROGRAMS) --pytest $(TESTS) -m 'not release_only and not xdist_group' \
		$(LEFT_TO_TEST:%=--ignore=tests/e2e/%) --binary=$(PROGRAM) --quiet --numprocesses=$(TEST_JOBS) $(PYTEST_FLAGS)

test:
	@$(INSTALL_MISSING) test
	@$(MAKE) $(PARALLEL) --silent test-prerequisites
	@$(RUN_TESTS) --pytest $(TESTS) --binary=$(PROGRAM) --sanitized=$(SANITIZE_BUILD)/installer-guard \
		--quiet --numprocesses=$(TEST_JOBS) --dist=loadgroup $(PYTEST_FLAGS)

# The runs on real control planes that would take `make test` past 40 minutes.
test-long:
	@$(INSTALL_MISSING) test
	@$(MAKE) $(PARALLEL) --silent all released
	@$(PYTHON) tests/run.py --pytest $(TESTS) --long --binary=$(PROGRAM) \
		--quiet --numprocesses=$(TEST_JOBS) --dist=loadgroup $(PYTEST_FLAGS)

test-unit: unit-programs sanitized
	@$(RUN_TESTS)

# Other makefiles add to this target what their tests need built.
test-prerequisites: all unit-programs sanitized

sanitized:
	@$(MAKE) --no-print-directory $(SANITIZE_FLAGS) all unit-programs

unit-programs: $(UNIT_PROGRAMS)

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

-include $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.d)
