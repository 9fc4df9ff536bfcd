#!/usr/bin/env bash
# The work of action.yml. It exits as the run or the check does.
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
[ -z "${SIGNER-}" ] || flags+=("--signer=$SIGNER")
[ -z "${TIMESTAMP_URL-}" ] || flags+=("--timestamp-url=$TIMESTAMP_URL")
[ -z "${FULCIO_URL-}" ] || flags+=("--fulcio-url=$FULCIO_URL")
[ -z "${REKOR_URL-}" ] || flags+=("--rekor-url=$REKOR_URL")
# core is the default, and a flag may not be given twice, so this leaves room for a --profile among the flags.
[ "${PROFILE:-core}" = core ] || flags+=(--profile "$PROFILE")

refuse() {
	echo "haruspex: $1" >&2
	exit 2
}

# An API server is enough for policy and userns, unless a flag asks for nodes. It needs only Go, which is here.
needs_nodes() {
	[[ $CHECK == policy || $CHECK == userns ]] || return 0
	local flag
	for flag in "${flags[@]}"; do
		case $flag in
		--run=false | --keep=false) ;;
		--run | --run=* | --keep | --keep=* | --kind-config | --kind-config=* | --node-image | --node-image=*) return 0 ;;
		esac
	done
	return 1
}

case ${CHECK:=} in
"" | policy | userns | egress | routes | resilience) ;;
*) refuse "the input check must be policy, userns, egress, routes or resilience" ;;
esac
[[ ${ANNOTATE:=true} =~ ^(true|false)$ ]] || refuse "the input annotate must be true or false"
[[ -z $CHECK || ${PROFILE:-core} == core ]] || refuse "the input profile does not apply to a check"

# These flags decide whether the node image is pulled or built.
image_flags=()
for i in "${!flags[@]}"; do
	case ${flags[i]} in
	--images=* | --k8s-version=* | --node-image=* | --config=*) image_flags+=("${flags[i]}") ;;
	--images | --k8s-version | --node-image | --config) image_flags+=("${flags[@]:i:2}") ;;
	esac
done

make --directory "$root" build
if needs_nodes; then
	# It fails for a bad flag, which the run reports in its own way.
	"$root/hack/setup.sh" "$root/bin/haruspex" --only-missing "${image_flags[@]}" || true
fi
status=0
if [ -z "$CHECK" ]; then
	"$root/bin/haruspex" run "${flags[@]}" --out "$work/report" || status=$?
else
	# The progress and the annotations go to standard error, where the runner obeys workflow commands too.
	"$root/bin/haruspex" check "$CHECK" --output sarif --annotate="$ANNOTATE" --out "$work/report" "${flags[@]}" \
		>"$work/haruspex.sarif" || status=$?
	[ ! -s "$work/haruspex.sarif" ] || echo "sarif=$work/haruspex.sarif" >>"$GITHUB_OUTPUT"
fi
if [ -e "$work/report/summary.md" ]; then
	# The summary's links lead into the report, which is not beside the job's page.
	sed -E 's/\[([a-z0-9/-]+)\]\(evidence[^)]*\)/\1/; /^- Debug: /d' "$work/report/summary.md" >>"$GITHUB_STEP_SUMMARY"
	echo "report=$work/report" >>"$GITHUB_OUTPUT"
fi
exit "$status"
