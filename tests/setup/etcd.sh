#!/bin/bash
# Puts etcd, etcdctl and etcdutl into the user's cache, unless that release is on PATH already.
# The release is LAB_ETCD, or else 3.5: kubeadm probes /livez and /readyz, which Debian 12's own 3.4 lacks.
# Nothing is installed on the system, and apt's own lists are left alone.
set -euo pipefail
# shellcheck source=tests/setup/programs.sh
. "$(dirname "$0")/programs.sh"
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# The labs can do with any etcd, so this is an error only if a release was asked for.
give_up() { # REASON
	echo "etcd $ETCD_VERSION was not installed: $1." >&2
	[ -z "${LAB_ETCD:-}" ] || exit 1
	echo "The labs will use the etcd on your PATH." >&2
	exit 0
}

is_wanted_release() { # PROGRAM
	[[ $("$1" --version 2>/dev/null) == "etcd Version: $ETCD_VERSION."* ]]
}

# Leaves the programs in ./bin.
from_debian() { # SUITE
	local mirror package apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list"
		-o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
		-o APT::Sandbox::User="$(id -un)")
	[ -e $KEYRING ] || give_up "this is not Debian"
	# shellcheck disable=SC2016 # for apt to expand
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)
	[ "$mirror" ] || give_up "apt knows no Debian mirror ('apt-get update' fetches its lists)"

	echo "Installing etcd $ETCD_VERSION from Debian $1 into $ETCD_CACHE"
	mkdir -p lists/partial
	echo "deb [signed-by=$KEYRING] $mirror $1 main" >sources.list
	"${apt[@]}" update || give_up "the list of $1 cannot be fetched"
	"${apt[@]}" download "etcd-server/$1" "etcd-client/$1" || give_up "its packages cannot be fetched"
	for package in ./*.deb; do dpkg-deb -x "$package" root; done
	mv root/usr/bin bin
}

if is_wanted_release etcd; then exit 0; fi
mkdir -p "$ETCD_CACHE"
work=$(mktemp -d "$ETCD_CACHE/download.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
case $ETCD_VERSION in
3.4) from_debian bookworm ;;
3.5) from_debian trixie ;;
*) give_up "Debian has only 3.4 and 3.5; put the programs of another release into $ETCD_CACHE/bin" ;;
esac
is_wanted_release bin/etcd || give_up "what was fetched is another release, or does not run here"
mv -T bin "$ETCD_CACHE/bin"
