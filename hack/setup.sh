#!/usr/bin/env bash
# Runs the commands that `haruspex doctor` gives for what this host lacks. The flags go to doctor.
#
#   hack/setup.sh HARUSPEX [FLAG...]
set -euo pipefail
haruspex=$1
sudo=$([ "$(id -u)" = 0 ] || echo "sudo ")

# Some needs show only once an engine is installed, so ask twice.
for _ in 1 2; do
	commands=$("$haruspex" doctor --setup-commands "${@:2}")
	[ -n "$commands" ] || exit 0
	if [[ $commands == *apt-get* ]]; then
		commands="${sudo}apt-get update"$'\n'"$commands"
	fi
	printf 'This host lacks something that Haruspex needs. Running:\n%s\n' "$commands"
	# The run may do without, by pulling. If it cannot, it says what is missing.
	DEBIAN_FRONTEND=noninteractive bash -ec "$commands" || {
		echo "That did not work; going on without it." >&2
		exit 0
	}
done
