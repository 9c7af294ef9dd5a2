#!/bin/bash
# A real systemd-journald, without systemd, in a mount namespace with a private /run. Needs root.
#   journald.sh up|down|pid DIR
#   journald.sh exec DIR COMMAND...    for the program under test, and for journalctl
# COMMAND keeps the caller's network and process ids. Put catalogs in DIR/catalog before "up".
# The journal outlives "down": journalctl -D DIR/log/journal
# shellcheck source=tests/lab/namespaces.sh
. "$(dirname "$0")/namespaces.sh"

lab_inside() {
	assert_unshared
	mount -t tmpfs tmpfs /run
	mkdir -p /run/lock /run/systemd/journald.conf.d
	mount --bind "$DIR/log" /var/log
	mount --bind "$DIR/lib" /var/lib/systemd # holds the compiled catalog
	mount --bind "$DIR/catalog" /usr/lib/systemd/catalog
	printf '%s\n' '[Journal]' Storage=persistent ReadKMsg=no Audit= ForwardToWall=no RateLimitBurst=0 \
		>/run/systemd/journald.conf.d/lab.conf
	journalctl --update-catalog
	touch "$DIR/mounted"
	exec /lib/systemd/systemd-journald
}

lab_exec() { enter --mount --wdns="$PWD" "$@"; }

lab_up() {
	claim_directory
	mkdir -p "$DIR"/{log/journal,lib/catalog,catalog}
	rm -f "$DIR/mounted"
	start_namespaces unshare
	await init test -e "$DIR/mounted" # until then, /run is still the host's
	await init run test -S /run/systemd/journal/io.systemd.journal
	await init run journalctl --flush # from /run to /var/log, as systemd-journal-flush.service does
	echo "journald ready"
}

lab_down() { stop_namespaces TERM; }

dispatch "$@"
