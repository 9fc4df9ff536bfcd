#!/usr/bin/env bash
# The work of action.yml. It exits as the run does.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/haruspex-XXXXXX")
trap 'rm -f "$work/key"' EXIT
read -rd '' -a flags <<<"${FLAGS-}" || true
if [ -n "${SIGNING_KEY-}" ]; then
	(umask 077 && printf '%s\n' "$SIGNING_KEY" >"$work/key")
	flags+=(--key "$work/key")
fi
unset SIGNING_KEY
# core is the default, and a flag may not be given twice, so this leaves room for a --profile among the flags.
[ "${PROFILE:-core}" = core ] || flags+=(--profile "$PROFILE")

make --directory "$root" setup
status=0
"$root/bin/haruspex" run "${flags[@]}" --out "$work/report" || status=$?
if [ -e "$work/report/summary.md" ]; then
	# The summary's links lead into the report, which is not beside the job's page.
	sed -E 's/\[([a-z0-9/-]+)\]\(evidence[^)]*\)/\1/' "$work/report/summary.md" >>"$GITHUB_STEP_SUMMARY"
	echo "report=$work/report" >>"$GITHUB_OUTPUT"
fi
exit "$status"
