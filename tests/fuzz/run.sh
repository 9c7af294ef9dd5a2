#!/bin/bash
# Runs one libFuzzer target from its seeds, and prints its totals, or else what it found.
#   run.sh PROGRAM DIR [FLAG...]    DIR receives the corpus, the log and any input that fails
set -euo pipefail
here=$(dirname "$0") program=$1 directory=$2

mkdir -p "$directory/corpus"
if ! "$program" -dict="$here/tokens.dict" -max_len=8192 -timeout=60 -artifact_prefix="$directory/" "${@:3}" \
	"$directory/corpus" "$here/seeds/${program##*/fuzz_}" "$here/../data/pods" 2>"$directory/log"; then
	tail -n 80 "$directory/log" >&2
	exit 1
fi
grep -E '^#[0-9]+\s+DONE|^Done' "$directory/log"
