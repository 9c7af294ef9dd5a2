FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(BUILD)/fuzz_%)

.PHONY: fuzz fuzzers fuzz-programs

# What each target learns stays in the build directory, and so does any input that breaks it.
fuzz:
	@$(INSTALL_MISSING) test
	@$(MAKE) $(PARALLEL) --silent fuzzers
	@set -e; for target in $(FUZZ_TARGETS); do \
		echo "Fuzzing $$target for $(FUZZ_SECONDS) s"; \
		tests/fuzz/run.sh $(FUZZ_BUILD)/fuzz_$$target $(FUZZ_BUILD)/$$target -max_total_time=$(FUZZ_SECONDS); \
	done

test-prerequisites: fuzzers

fuzzers:
	@$(MAKE) --no-print-directory $(SANITIZE_FLAGS) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC) -fsanitize=fuzzer-no-link' \
		fuzz-programs

fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/support.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
