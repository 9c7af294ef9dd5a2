# The first release, built from the history, for the tests that share a node with it.
RELEASED_COMMIT := c8031d9
RELEASED := $(BUILD)/released

test-prerequisites: $(RELEASED)/installer-guard

$(RELEASED)/installer-guard:
	@git cat-file -e $(RELEASED_COMMIT) || \
		{ echo "The tests build commit $(RELEASED_COMMIT), and so need a clone with the whole history." >&2; exit 1; }
	$(RM) -r $(RELEASED)
	mkdir -p $(RELEASED)/source
	git archive $(RELEASED_COMMIT) Makefile VERSION include installer src | tar -x -C $(RELEASED)/source
	$(MAKE) -C $(RELEASED)/source BUILD=build CFLAGS=-O0 all
	cp $(RELEASED)/source/build/installer-guard $@
