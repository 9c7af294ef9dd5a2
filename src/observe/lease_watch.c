/* Applies lists and events to one Lease. */
#include "guard/observe/lease_watch.h"

#include "guard/base/loop.h"

static int on_event(void *context, const struct value *object, bool deleted, struct error *err)
{
	struct lease_watch *lease_watch = context;

	(void)err;
	lease_watch->lease = turn_lease_parse(deleted ? NULL : object);
	loop_wake();
	return 0;
}

static int on_list_item(void *context, const struct value *object, struct error *err)
{
	struct lease_watch *lease_watch = context;

	(void)err;
	lease_watch->incoming = turn_lease_parse(object);
	return 0;
}

static void on_list_reset(void *context)
{
	struct lease_watch *lease_watch = context;

	lease_watch->incoming = (struct turn_lease){0};
}

static void on_listed(void *context)
{
	struct lease_watch *lease_watch = context;

	lease_watch->lease = lease_watch->incoming;
}

void lease_watch_open(struct lease_watch *lease_watch, const struct lease_address *address,
                      const struct watch_options *options)
{
	const struct watch_handler handler = {
	        .list = {.add = on_list_item, .reset = on_list_reset, .context = lease_watch},
	        .listed = on_listed,
	        .changed = on_event,
	};
	const struct query query = {
	        .type = &lease_type, .namespace = address->namespace, .name = lease_watch->name.text};

	*lease_watch = (struct lease_watch){.name = address->name};
	watch_open(&lease_watch->watch, address->client, &query, options, &handler);
}

void lease_watch_clear(struct lease_watch *lease_watch)
{
	watch_clear(&lease_watch->watch);
	lease_watch->lease = (struct turn_lease){0};
}
