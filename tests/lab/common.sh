# shellcheck shell=bash
# Sourced by each lab, which is called as: LAB VERB DIR [ARGUMENT...]
set -euo pipefail
SELF=$(realpath "$0")
LABS=${SELF%/*}
# shellcheck source=tests/setup/programs.sh
. "$LABS/../setup/programs.sh"

die() {
	echo "${SELF##*/}: $*" >&2
	exit 1
}

# Calls the function lab_VERB with DIR set.
dispatch() { # VERB DIR [ARGUMENT...]
	if [ $# -lt 2 ] || ! declare -F "lab_$1" >/dev/null; then
		sed -n '2,/^[^#]/s/^# \?//p' "$SELF" >&2
		exit 2
	fi
	DIR=$(realpath -m "$2")
	"lab_$1" "${@:3}"
}

wait_for() { # SECONDS COMMAND...
	local end=$((SECONDS + $1))
	until "${@:2}" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$end" ] || return 1
		sleep 0.1
	done
}

# Starts a daemon that outlives this script, with DIR/NAME.log and DIR/NAME.pid.
spawn() { # NAME COMMAND...
	setsid "${@:2}" </dev/null >>"$DIR/$1.log" 2>&1 &
	echo $! >"$DIR/$1.pid"
	start_time $! >"$DIR/$1.started" || :
}

start_time() { # PID: fails if it has ended
	local stat
	read -ra stat 2>/dev/null <"/proc/$1/stat" && [ "${stat[2]}" != Z ] && echo "${stat[21]}"
}

# Process ids are reused, so the start time must match too.
alive() { # NAME
	local started
	[ -s "$DIR/$1.pid" ] && started=$(start_time "$(<"$DIR/$1.pid")") &&
		[ "$started" = "$(<"$DIR/$1.started")" ]
}

ended() { ! alive "$1"; }

# Waits until COMMAND succeeds. If the daemon dies or time runs out, shows the logs and takes the lab down.
await() { # NAME COMMAND...
	local end=$((SECONDS + 180))
	until "${@:2}" >/dev/null 2>&1; do
		if ended "$1" || [ "$SECONDS" -ge "$end" ]; then
			tail -n 10 "$DIR"/*.log >&2
			lab_down
			die "gave up waiting for: ${*:2}"
		fi
		sleep 0.2
	done
}
