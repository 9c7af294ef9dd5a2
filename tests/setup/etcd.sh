#!/bin/bash
# Unpacks Debian's build of etcd, etcdctl and etcdutl into the user's cache, unless that release is there.
# The release is LAB_ETCD, or else 3.5: kubeadm probes /livez and /readyz, which Debian 12's own 3.4 lacks.
# Nothing is installed on the system, and apt's own lists are left alone.
set -euo pipefail
# shellcheck source=tests/setup/programs.sh
. "$(dirname "$0")/programs.sh"
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
declare -A SUITE=([3.4]=bookworm [3.5]=trixie [3.6]=sid)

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

debian_mirror() {
	# shellcheck disable=SC2016 # for apt to expand
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

if is_wanted_release etcd; then exit 0; fi
suite=${SUITE[$ETCD_VERSION]:-}
[ "$suite" ] || give_up "LAB_ETCD must be 3.4, 3.5 or 3.6"
[ -e $KEYRING ] || give_up "this is not Debian"
mirror=$(debian_mirror)
[ "$mirror" ] || give_up "apt knows no Debian mirror ('apt-get update' fetches its lists)"

echo "Installing etcd $ETCD_VERSION from Debian $suite into $ETCD_CACHE"
mkdir -p "$ETCD_CACHE"
work=$(mktemp -d "$ETCD_CACHE/download.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
echo "deb [signed-by=$KEYRING] $mirror $suite main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
	-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update || give_up "the list of $suite cannot be fetched"
"${apt[@]}" download "etcd-server/$suite" "etcd-client/$suite" || give_up "its packages cannot be fetched"
for package in ./*.deb; do dpkg-deb -x "$package" root; done
is_wanted_release root/usr/bin/etcd || give_up "$suite has another release, or one that does not run here"
mv -T root/usr/bin "$ETCD_CACHE/bin"
