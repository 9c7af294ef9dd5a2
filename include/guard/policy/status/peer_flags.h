/* The flags in which a program differs from the same program on another node. */
#pragma once

#include "guard/model/component.h"

/* One flag, or "image". A value is NULL where the flag is not set. */
struct flag_difference {
	const char *flag;
	const char *ours, *theirs;
	/* The nodes that have `theirs`, joined by commas. */
	const char *nodes;
};

/* It borrows nothing. Zero is empty. */
struct flag_differences {
	struct arena arena;
	ARRAY(struct flag_difference) list;
};

/* Adds the differences from one peer. Addresses and names, which are meant to differ, are left aside. */
void flag_differences_add(struct flag_differences *differences, const struct component *ours,
                          const char *our_node, const struct component *theirs, const char *their_node);
void flag_differences_clear(struct flag_differences *differences);
