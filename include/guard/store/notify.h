/* A descriptor that becomes readable when a manifest or a record may have changed. */
#pragma once

#include "guard/store/store.h"

/*
 * Call it before each read of the disk, with -1 in `fd` the first time. It forgets earlier changes, and takes
 * in directories that have appeared since.
 */
int store_notify(const struct layout *layout, int *fd, struct error *err);
