#!/bin/sh
# iptables has two back ends. The agent must use the node's, where the kubelet leaves a hint.
backend=legacy
iptables-nft --list-rules KUBE-IPTABLES-HINT --table mangle >/dev/null 2>&1 && backend=nft
exec "xtables-$backend-multi" "${0##*/}" "$@"
