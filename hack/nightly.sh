#!/usr/bin/env bash
# Adds a night's reports to a site, and compares each cell of the matrix with the night before. It exits 1 on a regression.
#
#   hack/nightly.sh HARUSPEX PUBLIC_KEYS TONIGHT BEFORE AFTER
#
# PUBLIC_KEYS is a file with one or more. TONIGHT has a report named CELL-shard-I for each job. BEFORE, if it exists, is the AFTER of the night before.
set -euo pipefail
shopt -s nullglob
haruspex=$1 tonight=$3 before=$4 after=$5
trusted=$(mktemp -d)
trap 'rm -rf "$trusted"' EXIT
awk -v dir="$trusted" '/BEGIN PUBLIC KEY/ { n++ } n { print > (dir "/" n) }' "$2"
keys=()
for key in "$trusted"/*; do keys+=(--key "$key"); done

mkdir -p "$after/cells"
for report in "$tonight"/*-shard-*; do
	name=$(basename "$report")
	mkdir -p "$after/cells/${name%-shard-*}"
	cp -r "$report" "$after/cells/${name%-shard-*}/"
done
"$haruspex" publish "$after/cells" "$before"/sit[e] "${keys[@]}" --out "$after/site"

status=0
for cell in "$before"/cells/*; do
	echo "== $(basename "$cell")"
	if [ -d "$after/cells/$(basename "$cell")" ]; then
		"$haruspex" diff "$cell" "$after/cells/$(basename "$cell")" "${keys[@]}" || status=1
	else
		echo "regression: it has no report tonight"
		status=1
	fi
done
exit "$status"
