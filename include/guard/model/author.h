/* Who asked for a change, and how. */
#pragma once

/* The strings are borrowed, and any may be NULL. */
struct author {
	/* The person behind sudo, or else the account that we run as. */
	const char *user;
	/* The command, such as "apply". It is NULL when a failed trial goes back by itself. */
	const char *cause;
	/* The file or the ConfigMap that the manifest came from. */
	const char *origin;
};
