#!/usr/bin/env bash
# A hook of mmdebstrap. It lays out a node as kind's own build does, with our programs in place of those that it clones.
# KIND is kind's module. BUILT has the files of our node image, and the test's images.tar and default-storage.yaml.
set -euo pipefail
root=$1

# copy MODE SOURCES FOLDER is Docker's COPY, which takes the content of a folder.
copy() {
	local staged source
	staged=$(mktemp -d)
	for source in "$KIND"/images/base/$2; do
		[ ! -d "$source" ] || source+=/.
		cp -r "$source" "$staged"
	done
	chmod -R "$1" "$staged"
	[ -d "$root$3" ] || install -d -m "$1" "$root$3"
	cp -a "$staged"/* "$root$3"
	rm -r "$staged"
}

# The base image: the two stages of kind's Dockerfile that end up in it.
stage=
while read -r instruction rest <&3; do
	read -r first second third _ <<<"$rest"
	case $stage:$instruction:$first in
	*:FROM:*) stage=${rest##* } ;;
	base:RUN:* | build:RUN:*) chroot "$root" env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin sh -c "$rest" ;;
	base:COPY:*) copy "${first#--chmod=}" "$second" "$third" ;;
	build:COPY:*) [ "$third" = /LICENSES/ ] || find "$BUILT" -type f -name "${second##*/}" -exec cp {} "$root$third" \; ;;
	esac
done 3< <(grep -v '^\s*#' "$KIND/images/base/Dockerfile" | sed -z 's/\\\n//g')

# The node image, as in kind's pkg/build/nodeimage: containerd's store has the images, not yet unpacked.
cp "$BUILT"/usr/bin/kube* "$root/usr/bin/"
cp "$BUILT/kind/version" "$root/kind/"
install -D -m 644 "$BUILT/default-storage.yaml" "$root/kind/manifests/default-storage.yaml"
unshare --net --mount chroot "$root" bash -ec '
	containerd >/dev/null 2>&1 &
	trap "kill $!; wait; rm -rf /run/containerd /run/nri" EXIT
	timeout 120 sh -c "until [ -S /run/containerd/containerd.sock ]; do sleep 1; done"
	ctr --namespace=k8s.io images import --label=io.cri-containerd.pinned=pinned --all-platforms --no-unpack --digests -
' <"$BUILT/images.tar"
