#!/usr/bin/env bash
# Copies a report's evidence to where the suites' unit tests read it.
set -euo pipefail
report=${1:?name a report: make record REPORT=DIR}

for file in "$report"/evidence/*/*.json; do
	suite=$(basename "$(dirname "$file")")
	testdata=suites/$suite/testdata
	[[ $suite != check-* ]] || testdata=internal/check/${suite#check-}/testdata
	mkdir -p "$testdata"
	cp "$file" "$testdata/"
done
