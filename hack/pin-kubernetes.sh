#!/usr/bin/env bash
# Writes the pin from which one version of Kubernetes is built.
#
#   hack/pin-kubernetes.sh v1.37.1
set -euo pipefail
version=$1
pin=$(cd "$(dirname "$0")/.." && pwd)/fixtures/components/kubernetes-$(cut -d. -f1,2 <<<"${version#v}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GOFLAGS=-mod=mod GOWORK=off

go mod init haruspex.invalid/kubernetes
upstream=$(go mod download -json "k8s.io/kubernetes@$version" | sed -n 's/.*"GoMod": "\(.*\)",/\1/p')
go mod edit -go=1.26.0 -require="k8s.io/kubernetes@$version" -godebug="$(sed -n 's/^godebug //p' "$upstream")"
# Kubernetes requires its own staging modules at a version that does not exist.
for module in $(sed -n 's/^\t\(k8s.io\/[a-z-]*\) v0.0.0$/\1/p' "$upstream"); do
	go mod edit -replace="$module=$module@v0.${version#v1.}"
done
for program in kube-apiserver kube-controller-manager kube-proxy kube-scheduler kubeadm kubectl kubelet; do
	go mod edit -tool="k8s.io/kubernetes/cmd/$program"
done
cat >upstream.go <<'GO'
//go:build pin

// Package pin keeps the modules of what `haruspex run --upstream` builds.
package pin

import (
	_ "k8s.io/kubernetes/test/e2e"
	_ "k8s.io/kubernetes/test/images/agnhost"
)
GO
go mod tidy
mkdir -p "$pin"
for file in go.mod go.sum upstream.go; do
	cp "$file" "$pin/$file.pin"
done
