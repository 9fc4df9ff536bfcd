#!/usr/bin/env bash
# Compiles the GPU emulator's library. It links against no C library, so it loads with whichever one a pod has.
set -euo pipefail
cd "$(dirname "$0")/../fixtures"
read -r digest _ < <(sha256sum libcuda/libcuda.c)
for target in amd64:x86_64 arm64:aarch64; do
	library=gpuemulator/libcuda-${target%:*}.so
	# The symbol tells a test which source this was.
	"${target#*:}-linux-gnu-gcc" -O2 -s -shared -fPIC -nostdlib -fno-stack-protector -Wl,-Bsymbolic \
		-Wl,--defsym="source_$digest=0" -o "$library" libcuda/libcuda.c
	chmod 644 "$library"
done
