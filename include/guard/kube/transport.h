/* HTTP exchanges over one reused connection, each with a deadline. Redirects are never followed. */
#pragma once

#include "guard/codec/json_stream.h"
#include "guard/kube/credentials.h"

enum exchange_state {
	EXCHANGE_IDLE,
	EXCHANGE_RUNNING,
	EXCHANGE_ANSWERED, /* with any status */
	EXCHANGE_TIMED_OUT,
	EXCHANGE_BROKEN,   /* may work next time */
	EXCHANGE_HOPELESS, /* will not: an untrusted server, or an answer past a limit */
};

/* It must stay in place while it runs. */
struct exchange {
	const char *method, *path, *content_type, *body;
	struct json_stream *stream; /* receives the body of a success as it arrives */
	msec_t deadline;

	enum exchange_state state;
	long status;
	msec_t retry_after;
	struct buffer refusal; /* the start of any other body */
	struct error error;    /* why there is no answer */
};

struct transport;

/* The configuration must outlive the transport. */
int transport_open(const struct kube_config *config, struct transport **opened, struct error *err);
void transport_close(struct transport **transport);
const char *transport_server(const struct transport *transport);

int transport_start(struct transport *transport, struct exchange *exchange,
                    const struct credentials *credentials, struct error *err);
/* Does nothing unless the exchange is running. */
void transport_cancel(struct transport *transport, struct exchange *exchange);
/* Sleeps until something happens, or the time, and advances all exchanges. 1 if `fd` (or -1) is readable. */
int transport_poll(struct transport *transport, msec_t until, int fd, struct error *err);
/* Has the next exchange start on a new connection, and break those that are still running. */
void transport_distrust(struct transport *transport);
