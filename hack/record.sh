#!/usr/bin/env bash
# Copies a report's evidence to where the suites' unit tests read it.
#
#   hack/record.sh HARUSPEX REPORT
set -euo pipefail
report=${2:?name a report: make record REPORT=DIR}
status=0

for folder in "$report"/evidence/*/; do
	suite=$(basename "$folder")
	testdata=suites/$suite/testdata
	[[ $suite != check-* ]] || testdata=internal/check/${suite#check-}/testdata
	"$1" record "$report" --focus "^$suite/" --to "$testdata" || status=$?
done
exit "$status"
