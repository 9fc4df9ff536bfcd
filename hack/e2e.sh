#!/usr/bin/env bash
# On one real cluster, with a key made for the purpose: the claims that a flag selects, verify, and the examples in some pages.
#
#   hack/e2e.sh HARUSPEX FLAG [PAGE...]
set -euo pipefail
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
selection=$2
pages=("${@:3}")
export ARTIFACTS=${ARTIFACTS:-_artifacts}/e2e-$(date -u +%Y%m%d-%H%M%S)
HARUSPEX_CONFIG_DIR=$(mktemp -d)
export HARUSPEX_CONFIG_DIR
cluster=haruspex-e2e-$$

finish() {
	haruspex cluster down "$cluster" || true
	rm -rf "$HARUSPEX_CONFIG_DIR"
}
trap finish EXIT

haruspex cluster up "$cluster"
haruspex run --cluster "$cluster" "$selection" --out "$ARTIFACTS/run"
haruspex verify "$ARTIFACTS/run" --key "$HARUSPEX_CONFIG_DIR/haruspex.pub"

# An advisory claim does not decide the exit status, but ours must all be proven too. Only what takes a real GPU may be skipped.
expected='"need": "(hami|real-gpu-cores)"'
if awk '/"id": / { id = $2 } /"verdict": "(refuted|inconclusive)"|"need": / { print id, $0 }' "$ARTIFACTS/run/report.json" | grep -Ev "$expected"; then
	echo "A claim is not proven; see $ARTIFACTS/run/summary.md" >&2
	exit 1
fi

go run ./examples/claim run --cluster "$cluster"

# blocks LANGUAGE prints the page's fenced blocks of that language.
blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$page"; }
for page in "${pages[@]}"; do
	log=$ARTIFACTS/$(basename "$page" .md).log
	blocks sh | sed "s/--cluster haruspex /--cluster $cluster /" | bash -euo pipefail | tee "$log"
	if blocks text | grep -Fxv -f "$log"; then
		echo "$page shows those lines, and its commands do not print them" >&2
		exit 1
	fi
done
