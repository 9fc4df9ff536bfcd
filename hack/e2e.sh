#!/usr/bin/env bash
# Runs the core profile on a real cluster with a key of its own, and verifies the report.
set -euo pipefail
haruspex=$1
out=${ARTIFACTS:-_artifacts}/e2e-$(date -u +%Y%m%d-%H%M%S)
keys=$(mktemp -d)
trap 'rm -rf "$keys"' EXIT
export HARUSPEX_CONFIG_DIR=$keys

"$haruspex" run --out "$out/core"
"$haruspex" verify "$out/core" --key "$keys/haruspex.pub"

# An advisory claim does not decide the exit status, but ours must all be proven too.
if grep -E '"verdict": "(refuted|inconclusive|skipped)"' "$out/core/report.json"; then
	echo "A claim is not proven; see $out/core/summary.md" >&2
	exit 1
fi
