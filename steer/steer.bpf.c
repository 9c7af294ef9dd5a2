/*
 * The kernel runs this for each new connection in the network namespace, before it looks for a listening
 * socket. If the map has a socket under the connection's port, that socket gets the connection.
 */
#include <linux/bpf.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define IPV4_LOOPBACK 0x7f000001

/* A socket leaves the map when it is closed, so no connection is ever steered to a server that has gone. */
struct {
	__uint(type, BPF_MAP_TYPE_SOCKHASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} stand_ins SEC(".maps");

/* The address of the other family reads as zero. */
static __always_inline int is_to_localhost(const struct bpf_sk_lookup *lookup)
{
	if (lookup->local_ip4 == bpf_htonl(IPV4_LOOPBACK))
		return 1;
	return lookup->local_ip6[0] == 0 && lookup->local_ip6[1] == 0 && lookup->local_ip6[2] == 0 &&
	       lookup->local_ip6[3] == bpf_htonl(1);
}

SEC("sk_lookup")
int steer(struct bpf_sk_lookup *lookup)
{
	__u32 port = lookup->local_port;

	/* kube-apiserver calls itself at localhost, with a certificate and a token that no other process has.
	 */
	if (is_to_localhost(lookup))
		return SK_PASS;

	struct bpf_sock *stand_in = bpf_map_lookup_elem(&stand_ins, &port);
	if (!stand_in)
		return SK_PASS;

	/* This fails for another protocol or address family, and the kernel then goes on as usual. */
	bpf_sk_assign(lookup, stand_in, 0);
	bpf_sk_release(stand_in);
	return SK_PASS;
}
