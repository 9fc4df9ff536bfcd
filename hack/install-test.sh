#!/usr/bin/env bash
# Installs the committed Haruspex as users do, and runs each binary from an empty folder. The flags go to `haruspex run`.
#
#   hack/install-test.sh ARCHIVE [FLAG...]
set -euo pipefail
archive=$(realpath "$1")
flags=("${@:2}")
root=$(git rev-parse --show-toplevel)
module=$(go list -m)
version=$(git rev-parse HEAD)
cache=${HARUSPEX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/haruspex}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{empty,own,release,cache,path}
export HARUSPEX_CONFIG_DIR=$work/keys ARTIFACTS=$work/reports

# The module comes from this repository's git URL, and its dependencies from wherever they usually do.
from_git() {
	GONOPROXY=$module GONOSUMDB=$module GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$root.insteadOf" GIT_CONFIG_VALUE_0="https://$module" "$@"
}

echo "== go install"
GOBIN=$work/installed from_git go install "$module/cmd/haruspex@$version"
(cd "$work/empty" && "$work/installed/haruspex" run "${flags[@]}")

echo "== another module, with a claim of its own"
(
	cd "$work/own"
	trap './claims cluster down "acme-$$" 2>/dev/null || true' EXIT
	# The guide's own commands, with this script's key and a cluster name that nobody has.
	guide=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/docs/writing-a-claim.md" |
		sed -E "s|~/.config/haruspex|$HARUSPEX_CONFIG_DIR|; s/(cluster|up|down) acme\b/\1 acme-$$/")
	PATH=$work/installed:$PATH from_git bash -euxo pipefail -c "$guide"
	grep '"verdict": "proven"' report/report.json
	grep '"verdict": "refuted"' selftest/acme-no-devices-broken/report.json
)

echo "== the release's archive, with no Go and no C compiler"
(cd "$(dirname "$archive")" && sha256sum --check SHA256SUMS)
tar --extract --file "$archive" --directory "$work/release"
# Its cache keeps the images that others publish, which the first run has got. All else must come out of the binary.
for entry in "$cache"/*/; do
	case $(basename "$entry") in probe-* | gpu-probe-* | gpu-emulator-* | *-manifests-*) ;; *) ln -s "$entry" "$work/cache/" ;; esac
done
IFS=: read -ra folders <<<"$PATH"
for folder in "${folders[@]}"; do
	[ ! -d "$folder" ] || find "$folder/" -mindepth 1 -maxdepth 1 ! -name go ! -name cc ! -name '*gcc*' -exec cp --no-clobber --symbolic-link --target-directory "$work/path" {} + 2>/dev/null || true
done
(cd "$work/empty" && PATH=$work/path HARUSPEX_CACHE_DIR=$work/cache "$work/release/haruspex" run "${flags[@]}")
