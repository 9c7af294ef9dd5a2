# The first release, built from the history, for the tests that share a node with it or upgrade from it.
RELEASED_COMMIT := c8031d9
RELEASED := $(BUILD)/released

test-prerequisites: $(RELEASED)/installer-guard

$(RELEASED)/source/VERSION:
	@git cat-file -e $(RELEASED_COMMIT) || \
		{ echo "The tests build commit $(RELEASED_COMMIT), and so need a clone with the whole history." >&2; exit 1; }
	mkdir -p $(@D)
	git archive $(RELEASED_COMMIT) | tar -x -C $(@D)

$(RELEASED)/installer-guard: $(RELEASED)/source/VERSION
	$(MAKE) -C $(<D) BUILD=build CFLAGS=-O0 all
	cp $(<D)/build/installer-guard $@

# These are not optimised, to build sooner.
$(RELEASED)/installer-guard.deb: $(RELEASED)/source/VERSION
	DEB_BUILD_OPTIONS=noopt $(MAKE) -C $(<D) BUILD=build deb
	cp $(<D)/build/installer-guard_*.deb $@

$(RELEASED)/installer-guard.rpm: $(RELEASED)/source/VERSION
	$(MAKE) -C $(<D) BUILD=build RPMBUILD_FLAGS="$(RPMBUILD_FLAGS) --define='optflags -O0'" rpm
	cp $(<D)/build/rpm/RPMS/*/installer-guard-[0-9]*.rpm $@
