# The steering program of --handover. Only it needs libbpf, and clang for its BPF part.
BPF_CC ?= clang
STEER := $(BUILD)/installer-guard-steer
STEER_MAIN := $(BUILD)/obj/steer/main.o
STEER_BPF := $(BUILD)/obj/steer/steer.bpf.o
LIBBPF := 'libbpf >= 1.0'

.PHONY: check-steer-tools

all: $(STEER)

$(STEER): $(STEER_MAIN)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(LIBBPF))

# The assembler includes the BPF object, and would not find it again at link time.
$(STEER_MAIN): private ALL_CFLAGS += $(shell $(PKG_CONFIG) --cflags $(LIBBPF)) -Wa,-I$(@D) -fno-lto
$(STEER_MAIN): $(STEER_BPF)

# libbpf learns of the map from the debug information. Debian keeps <asm/types.h> under the machine's own name.
$(STEER_BPF): steer/steer.bpf.c | check-steer-tools
	@mkdir -p $(@D)
	$(BPF_CC) -target bpf -O2 -g -Wall -Wextra -fdebug-compilation-dir=. $(shell $(PKG_CONFIG) --cflags $(LIBBPF)) \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) -c -o $@ $<

check-steer-tools:
	@$(PKG_CONFIG) --print-errors --exists $(LIBBPF) && command -v $(BPF_CC) >/dev/null || \
		{ echo "libbpf or clang is missing: 'make build-deps' installs them on Debian and Ubuntu." >&2; exit 1; }

-include $(STEER_MAIN:.o=.d)
