# shellcheck shell=bash
haruspex doctor
haruspex run --key haruspex.key --out out/report "$@"
