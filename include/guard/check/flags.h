/* What the flags of each program mean: the files that they name, and the addresses that they listen on. */
#pragma once

#include <netinet/in.h>

#include "guard/model/component.h"

enum file_kind {
	FILE_KIND_OTHER,
	FILE_KIND_AUTHORITY,
	FILE_KIND_CERTIFICATE,
	FILE_KIND_KUBECONFIG,
	/* Any other file of YAML or JSON. */
	FILE_KIND_SETTINGS,
};

/* A file that the program reads. Its paths are those in the container. */
struct flag_file {
	const char *flag;
	const char *path;
	enum file_kind kind;
	/* For a certificate. Both are NULL if no flag names its key. */
	const char *key_flag, *key_path;
};

struct flag_files {
	struct arena arena;
	ARRAY(struct flag_file) list;
};

/* Whether it is one of the four programs, and its command line shows all of its settings. */
bool flags_are_known(const struct component *component);
/* Whether the value is one that Go reads as true, or as false. NULL is neither. */
bool flag_is_true(const char *value);
bool flag_is_false(const char *value);
/* Whether the values of this flag add up if it is repeated. Otherwise the last one counts. */
bool flag_adds_up(enum program program, const char *flag);

/* The files that the flags name, but for those that the program would not open. It borrows. */
struct flag_files flag_files_of(const struct component *component);
void flag_files_clear(struct flag_files *files);

/* An address that a program listens on, advertises or dials. */
struct address {
	/* The flag that gives it. */
	const char *flag;
	/* An IP address is in its shortest form, with no brackets. */
	char host[256];
	bool is_ip;
	int port;
	bool tls;
};

struct addresses {
	struct address *items;
	size_t count;
	/* Some were left out, as with $(NAME) or a unix socket. */
	bool incomplete;
};

/* Sets the host and is_ip. */
void address_set_host(struct address *address, const char *host);
/* Reads an http or https URL, and returns whether it was one. */
bool address_parse_url(const char *url, struct address *address);
bool address_is_wildcard(const struct address *address);
bool address_is_loopback(const struct address *address);
/* "host:port", which lives in the arena. */
const char *address_text(struct arena *arena, const struct address *address);

/* Appends the URLs of a flag that takes a list of them. */
void addresses_add_flag(struct addresses *addresses, const struct component *component, const char *flag);
/* All that the program listens on, with its defaults. */
struct addresses addresses_listened_on(const struct component *component);
/*
 * The one of `listened` that would take a connection to `dialled`, which is an address of this node; or NULL.
 * A name could stand for any address, and so it matches.
 */
const struct address *addresses_serving(const struct addresses *listened, const struct address *dialled);
void addresses_clear(struct addresses *addresses);
