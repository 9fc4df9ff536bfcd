#!/usr/bin/env bash
# Runs the commands that `haruspex doctor` gives for what this host lacks.
set -euo pipefail
haruspex=$1
sudo=$([ "$(id -u)" = 0 ] || echo "sudo ")

# Some needs show only once an engine is installed, so ask twice.
for _ in 1 2; do
	commands=$("$haruspex" doctor --setup-commands)
	[ -n "$commands" ] || exit 0
	if [[ $commands == *apt-get* ]]; then
		commands="${sudo}apt-get update"$'\n'"$commands"
	fi
	printf 'This host lacks something that Haruspex needs. Running:\n%s\n' "$commands"
	if [ -n "$sudo" ] && ! command -v sudo >/dev/null; then
		echo "There is no sudo here. Run those commands as root." >&2
		exit 3
	fi
	DEBIAN_FRONTEND=noninteractive bash -ec "$commands"
done
