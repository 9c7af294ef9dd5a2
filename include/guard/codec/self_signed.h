/* Credentials for a server that lives for a minute and has one client. */
#pragma once

#include "guard/base/buffer.h"

/* Appends a new key and a certificate for 127.0.0.1 as PEM. It is its own authority, and serves both ends. */
int self_signed_create(struct buffer *certificate, struct buffer *key, struct error *err);
