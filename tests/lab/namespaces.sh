# shellcheck shell=bash
# Sourced by the labs that live in namespaces of their own. Each defines lab_inside, their first process.
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

# The first process is the only child of the unshare that we started.
lab_pid() {
	alive init && pgrep -P "$(<"$DIR/init.pid")"
}

enter() { # NSENTER_ARGUMENT...
	local pid
	pid=$(lab_pid) || die "not up: $DIR"
	exec nsenter --target "$pid" "$@"
}

# For use while the lab's script goes on: lab_exec replaces its process.
run() { (lab_exec "$@"); }

claim_directory() {
	[ "$EUID" -eq 0 ] || die "needs root"
	ended init || die "already up: $DIR"
	mkdir -p "$DIR"
}

# lab_inside mounts over system directories, which must never happen in the caller's namespace.
assert_unshared() {
	[ "${LAB_OUTER_MOUNTS:-}" ] && [ "$LAB_OUTER_MOUNTS" != "$(readlink /proc/self/ns/mnt)" ] && return
	die "'inside' is for the lab's own use"
}

start_namespaces() { # [WRAPPER...] unshare OPTION...
	LAB_OUTER_MOUNTS=$(readlink /proc/self/ns/mnt) \
		spawn init "$@" --mount --net --kill-child "$SELF" inside "$DIR"
}

# Starts a whole machine: every namespace but the user's, under one new cgroup2 directory.
# The v1 hierarchies are never written to, so it stays under the caller's v1 limits.
start_machine() {
	local cgroup
	cgroup=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)
	cgroup=$(mktemp -d "${cgroup%/}/guard-lab.XXXXXX")
	chmod 755 "$cgroup"
	echo "$cgroup" >"$DIR/cgroup"
	# shellcheck disable=SC2016 # for the inner shell to expand
	start_namespaces sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" \
		unshare --pid --uts --ipc --cgroup --mount-proc
}

# When the first process of a PID namespace dies, the kernel ends all the others.
stop_namespaces() { # SIGNAL
	local pid cgroup
	if pid=$(lab_pid); then
		kill "-$1" "$pid"
		wait_for 60 ended init || die "process $pid does not end"
	fi
	if [ -s "$DIR/cgroup" ]; then
		cgroup=$(<"$DIR/cgroup")
		wait_for 60 grep -qx 'populated 0' "$cgroup/cgroup.events" || die "$cgroup does not empty"
		find "$cgroup" -depth -type d -delete
	fi
	rm -f "$DIR"/{init.pid,cgroup}
}
