#!/bin/bash
# Fills a directory with the image's files: the program, its libraries and their loader.
#   root.sh PROGRAM DIRECTORY
set -euo pipefail
program=$1 root=$2

libraries=$(ldd "$program")
if grep 'not found' <<<"$libraries" >&2; then
	exit 1
fi
install -D --strip "$program" "$root/usr/bin/installer-guard"
grep -o '/[^ ]*' <<<"$libraries" | xargs -I {} install -D {} "$root{}"
