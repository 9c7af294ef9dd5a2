#!/bin/bash
# A real systemd as PID 1, with journald, on a throw-away overlay of this machine's root. Needs root.
#   systemd.sh up|down|pid DIR
#   systemd.sh exec DIR COMMAND...
# DIR/share is /share inside; every other write goes to a tmpfs and is lost at "down".
# Inside there is only lo, a private /dev, a read-only /sys and /proc/sys, none of the host's
# enabled units, and no capability to reboot, set the clock or load modules.
# For an API server on its loopback: nsenter --net --target "$(systemd.sh pid DIR)" apiserver.sh up DIR2
# shellcheck source=tests/lab/namespaces.sh
. "$(dirname "$0")/namespaces.sh"
DROPPED=-sys_boot,-sys_time,-sys_module,-sys_rawio,-mknod,-syslog,-audit_control,-audit_read,-wake_alarm

mount_root() { # ROOT
	mount -t tmpfs tmpfs "$DIR/mnt"
	mkdir "$DIR"/mnt/{upper,work} "$1"
	mount -t overlay overlay -o "lowerdir=/,upperdir=$DIR/mnt/upper,workdir=$DIR/mnt/work" "$1"
	mount -t proc proc "$1/proc"
	mount --bind -o ro "$1/proc/sys" "$1/proc/sys"
	mount -t sysfs -o ro sysfs "$1/sys"
	mount -t cgroup2 cgroup2 "$1/sys/fs/cgroup"
	mount -t tmpfs -o mode=755 tmpfs "$1/run"
	mount -t tmpfs -o mode=755 tmpfs "$1/dev"
	cp -a /dev/{null,zero,full,random,urandom,tty} "$1/dev/"
	mkdir -p "$1"/{share,.old,dev/pts}
	mount -t devpts -o newinstance,ptmxmode=666 devpts "$1/dev/pts"
	ln -s pts/ptmx "$1/dev/ptmx" # PrivateDevices= fails without it
	mount --bind "$DIR/share" "$1/share"
}

lab_inside() {
	assert_unshared
	mount_root "$DIR/mnt/root"
	cd "$DIR/mnt/root"
	pivot_root . .old
	umount -l /.old
	cd /
	# The host's root is now out of reach: these removals touch only the overlay.
	[ "$(findmnt -no FSTYPE /)" = overlay ] || die "the root is not the overlay"
	rm -rf /etc/systemd/system/* /lib/systemd/system/*.target.wants /lib/systemd/system-generators/* \
		/etc/fstab /etc/kubernetes /usr/sbin/policy-rc.d /var/log/journal
	mkdir -p /run/lock /run/systemd/journald.conf.d
	printf '%s\n' '[Journal]' Storage=volatile ReadKMsg=no Audit= >/run/systemd/journald.conf.d/lab.conf
	printf '%s\n' '[Unit]' 'Wants=systemd-journald.service multi-user.target' 'After=multi-user.target' \
		>/etc/systemd/system/lab.target
	exec setpriv --bounding-set "$DROPPED" env -i container=lab /lib/systemd/systemd --unit=lab.target
}

lab_exec() {
	# Until the first process has become systemd, its root may still be the host's.
	grep -qsx systemd "/proc/$(lab_pid)/comm" || die "not up: $DIR"
	enter --mount --net --pid --uts --ipc --cgroup setpriv --bounding-set "$DROPPED" "$@"
}

lab_up() {
	claim_directory
	mkdir -p "$DIR"/{mnt,share}
	start_machine
	await init run systemctl is-system-running
	echo "systemd running"
}

lab_down() { stop_namespaces KILL; }

dispatch "$@"
