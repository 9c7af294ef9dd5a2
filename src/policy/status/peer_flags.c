/* Compares two command lines flag by flag, so their order does not matter. */
#include "guard/policy/status/peer_flags.h"

static bool is_meant_to_differ(const char *flag)
{
	return has_suffix(flag, "-urls") || has_suffix(flag, "-address") ||
	       IS_ONE_OF(flag, "name", "initial-cluster", "initial-cluster-state", "etcd-servers",
	                 "etcd-servers-overrides", "external-hostname", "master");
}

/* All the values of a flag that may be repeated, or NULL. The caller frees them. */
static char *values_of(const struct component *component, const char *name)
{
	struct buffer values = {0};

	ARRAY_FOREACH (flag, component->flags) {
		if (!streq(flag->name, name))
			continue;
		buffer_separate(&values, " ");
		buffer_puts(&values, flag->value);
	}
	return values.data;
}

/* Kubespray, for one, names each node's certificates after the node. */
static bool differs_only_by_name(const char *ours, const char *our_node, const char *theirs,
                                 const char *their_node)
{
	AUTO(buffer_clear) struct buffer renamed = {0};

	if (!ours || !theirs)
		return false;
	buffer_puts(&renamed, theirs);
	buffer_replace_all(&renamed, their_node, our_node);
	return streq(buffer_text(&renamed), ours);
}

static void add_difference(struct flag_differences *differences, const char *flag, const char *ours,
                           const char *theirs, const char *node)
{
	struct arena *arena = &differences->arena;

	ARRAY_FOREACH (known, differences->list) {
		if (streq(known->flag, flag) && streq(known->theirs, theirs)) {
			known->nodes = arena_format(arena, "%s, %s", known->nodes, node);
			return;
		}
	}
	ARRAY_APPEND(differences->list, (struct flag_difference){.flag = arena_strdup(arena, flag),
	                                                         .ours = arena_strdup(arena, ours),
	                                                         .theirs = arena_strdup(arena, theirs),
	                                                         .nodes = arena_strdup(arena, node)});
}

void flag_differences_add(struct flag_differences *differences, const struct component *ours,
                          const char *our_node, const struct component *theirs, const char *their_node)
{
	AUTO(strings_clear) struct strings names = {0};

	if (!streq(ours->image, theirs->image))
		add_difference(differences, "image", ours->image, theirs->image, their_node);
	if (ours->launch == LAUNCH_HIDDEN || theirs->launch == LAUNCH_HIDDEN)
		return;

	ARRAY_FOREACH (flag, ours->flags)
		strings_add_once(&names, flag->name);
	ARRAY_FOREACH (flag, theirs->flags)
		strings_add_once(&names, flag->name);
	strings_sort(&names);

	ARRAY_FOREACH (name, names) {
		AUTO_FREE char *here = values_of(ours, *name);
		AUTO_FREE char *there = values_of(theirs, *name);
		AUTO_FREE char *flag = xformat("--%s", *name);

		if (!is_meant_to_differ(*name) && !streq(here, there) &&
		    !differs_only_by_name(here, our_node, there, their_node))
			add_difference(differences, flag, here, there, their_node);
	}
}

void flag_differences_clear(struct flag_differences *differences)
{
	arena_clear(&differences->arena);
	ARRAY_CLEAR(differences->list);
}
