# The earlier releases, built from the history, for the tests that share a node with one or upgrade from it.
# harness/releases.py reads these lines too.
RELEASES := 0.1.0 0.2.0
COMMIT_0.1.0 := c8031d9
COMMIT_0.2.0 := db6f985
RELEASED := $(BUILD)/released

# A tarball or a shallow clone lacks them. The tests that need one are then skipped, and say so.
in_history = $(shell git --git-dir=.git cat-file -e $(COMMIT_$(1)) 2>/dev/null && echo $(1))
RELEASES_AT_HAND := $(foreach release,$(RELEASES),$(call in_history,$(release)))

.PHONY: released
.SECONDARY: $(RELEASES:%=$(RELEASED)/%/source/VERSION)

released: $(RELEASES_AT_HAND:%=$(RELEASED)/%/installer-guard)
test-prerequisites: released

$(RELEASED)/%/source/VERSION:
	mkdir -p $(@D)
	git archive $(COMMIT_$*) | tar -x -C $(@D)

$(RELEASED)/%/installer-guard: $(RELEASED)/%/source/VERSION
	$(MAKE) -C $(<D) BUILD=build CFLAGS=-O0 all
	cp $(<D)/build/installer-guard $@

# These are not optimised, to build sooner.
$(RELEASED)/%/installer-guard.deb: $(RELEASED)/%/source/VERSION
	DEB_BUILD_OPTIONS=noopt $(MAKE) -C $(<D) BUILD=build deb
	cp $(<D)/build/installer-guard_*.deb $@

$(RELEASED)/%/installer-guard.rpm: $(RELEASED)/%/source/VERSION
	$(MAKE) -C $(<D) BUILD=build RPMBUILD_FLAGS="$(RPMBUILD_FLAGS) --define='optflags -O0'" rpm
	cp $(<D)/build/rpm/RPMS/*/installer-guard-[0-9]*.rpm $@
