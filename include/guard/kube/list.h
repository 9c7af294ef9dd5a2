/* A consistent list of any kind of object, read in pages and never held in memory. */
#pragma once

#include "guard/kube/retry.h"

struct resource_type {
	/* As in struct api_request. */
	const char *api;
	const char *resource;
	const char *list_kind;
};

/* What the server filters by. The strings are borrowed, and NULL selects everything. */
struct query {
	const struct resource_type *type;
	const char *namespace;
	const char *labels;
	const char *name;
	/* For pods only. The empty string selects those that are not scheduled. */
	const char *node;
};

/* Appends the selectors to a query string. */
void query_encode(const struct query *query, struct buffer *out);

/* Receives the objects one at a time. */
struct list_sink {
	int (*add)(void *context, const struct value *object, struct error *err);
	/* The list starts over, so forget what came before. */
	void (*reset)(void *context);
	void *context;
};

/* Lists, with retries, and runs the event loop until it is done. */
int kube_list(struct client *client, const struct query *query, const struct list_sink *sink,
              struct deadline deadline, struct error *err);

/* The rest is the same list in steps that do not block. */

enum list_state {
	LIST_IDLE,
	LIST_FETCHING,
	LIST_PAUSED,
	LIST_DONE,
};

/* Zero is idle. It must stay in place while it runs. */
struct listing {
	enum list_state state;
	/* What a watch can start from, once the list is done. */
	char *version;

	struct client *client;
	struct query query;
	struct list_sink sink;
	struct retry retry;
	struct call call;
	struct buffer parameters;
	char *page_token;
	size_t objects;
	size_t objects_before_page;
};

/* Drops any list that is under way, and readies a new one. For `patient`, see struct retry. */
void listing_begin(struct listing *listing, struct client *client, const struct query *query,
                   const struct list_sink *sink, bool patient);
/*
 * Takes every step that is possible now. Unless the list is then done, call it again when the loop has run,
 * and by `*wake` at the latest. With `wakes`, the end of a request calls loop_wake().
 */
int listing_advance(struct listing *listing, struct deadline deadline, bool wakes, msec_t *wake,
                    struct error *err);
/* Runs the loop until the list is done. */
int listing_finish(struct listing *listing, struct deadline deadline, struct error *err);
void listing_clear(struct listing *listing);
