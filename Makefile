VERSION := $(shell cat VERSION)
BUILD ?= build
PKG_CONFIG ?= pkg-config
LIBRARIES := libcurl libsystemd yaml-0.1 libcrypto libprotobuf-c
PROTOC_C ?= protoc-c
GENERATED := $(BUILD)/generated

# CPPFLAGS, CFLAGS and LDFLAGS are the builder's. They come last, so they can override ours.
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
# Fortification needs the optimiser, and may be defined only once.
FORTIFY := $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,\
	$(if $(filter-out -O0,$(filter -O%,$(CFLAGS))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DGUARD_VERSION='"$(VERSION)"' -Iinclude -Iinstaller -I$(GENERATED) $(FORTIFY) \
	$(LIBRARY_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) -pthread -fPIE -fstack-protector-strong -fstack-clash-protection $(CFLAGS)
ALL_LDFLAGS = -pie -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed $(LDFLAGS)
LIBRARY_CFLAGS = $(shell $(PKG_CONFIG) --silence-errors --cflags $(LIBRARIES))
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm

LIBRARY_SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
PROGRAM_SOURCES := $(sort $(wildcard installer/*.c installer/*/*.c))
PROTOCOL_SOURCES := $(sort $(wildcard src/*/*.proto))
PROTOCOLS := $(patsubst %.proto,$(GENERATED)/%.pb-c,$(notdir $(PROTOCOL_SOURCES)))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o) $(PROTOCOLS:%=%.o)
PROGRAM_OBJECTS := $(PROGRAM_SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/libguard.a
PROGRAM := $(BUILD)/installer-guard

.PHONY: all clean check-libraries
.DELETE_ON_ERROR:
.SECONDARY: $(PROTOCOLS:%=%.c) $(PROTOCOLS:%=%.h)

all: $(PROGRAM)

$(PROGRAM): $(PROGRAM_OBJECTS) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c VERSION | check-libraries $(PROTOCOLS:%=%.h)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

vpath %.proto $(dir $(PROTOCOL_SOURCES))
$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: %.proto | check-libraries
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PROTOCOLS:%=%.o): %.o: %.c %.h
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

check-libraries:
	@$(PKG_CONFIG) --print-errors --exists $(LIBRARIES) || \
		{ echo "Libraries are missing: 'make build-deps' installs them on Debian and Ubuntu." >&2; exit 1; }

clean:
	$(RM) -r $(BUILD)

-include $(LIBRARY_OBJECTS:.o=.d) $(PROGRAM_OBJECTS:.o=.d)
include $(wildcard steer/*.mk packaging/*.mk tests/*.mk tests/*/*.mk tools/*.mk)
