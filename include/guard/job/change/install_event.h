/* The Event that ends an operator's install. */
#pragma once

#include "guard/job/change/install_state.h"

/* `failure` is NULL unless the install ended with an error. Posts nothing after a signal, or in an outage. */
void install_post_event(const struct install *install, struct deadline deadline,
                        const struct verdict *verdict, const struct error *failure);
