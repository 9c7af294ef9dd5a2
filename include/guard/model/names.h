/* Kubernetes' rules for names. Each test accepts NULL, which passes none of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_REVISION INT64_C(-1)

/* A name that passes one of these four is also safe in a path and in a selector. */
bool is_dns_label(const char *name);     /* namespaces, containers */
bool is_dns_subdomain(const char *name); /* nodes, pods, ConfigMaps, Secrets */
bool is_file_key(const char *key);       /* a key of a ConfigMap or Secret */
/* What --pod takes: the name of a manifest without its ending. */
bool is_static_pod_name(const char *name);

/* The endings of the live manifests that we manage, the usual one first. It ends with NULL. */
extern const char *const manifest_endings[];
/* The file's name without such an ending, or NULL if it has none. The caller frees it. */
char *manifest_stem(const char *file);

bool is_label_key(const char *key);
bool is_label_value(const char *value);
bool is_annotation_key(const char *key);
bool is_port_name(const char *name);
bool is_env_name(const char *name);
bool is_header_name(const char *name);
bool is_sysctl_name(const char *name);
/* IPv4, where leading zeros are tolerated, or IPv6. */
bool is_ip_address(const char *text);

/* Whether no part of the path is "..". */
bool is_forward_path(const char *path);
/* Whether it is also relative, and so stays within the directory that it starts from. */
bool is_inner_path(const char *path);
