/* Limits on input, each well above real use. docs/environment.md states them. */
#pragma once

#include "guard/base/memory.h"

#define LIMIT_STREAM MIB(1024)  /* a file of pods, or one page of a list; neither is held in memory */
#define LIMIT_OBJECT MIB(16)    /* one object, manifest, kubeconfig or record; etcd stores 1.5 MiB at most */
#define LIMIT_ALIASES MIB(32)   /* what YAML anchors hold and aliases repeat, in one file */
#define LIMIT_CREDENTIAL MIB(1) /* a token file, or a credential plugin's output */
#define LIMIT_VALUES 500000     /* keys and values in one object */
#define LIMIT_DEPTH 100
#define LIMIT_PODS 500000     /* Kubernetes supports 150,000 in a cluster */
#define LIMIT_CONTAINERS 1000 /* in one pod */
