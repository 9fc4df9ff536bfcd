package engine

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host"
)

// HostVariable names the engine's machine, where the address of the engine itself does not.
const HostVariable = "HARUSPEX_ENGINE_HOST"

// hostOf returns Engine.Host for the address that the client uses, such as tcp://docker:2376.
func hostOf(ctx context.Context, endpoint string) string {
	var name string
	if parsed, err := url.Parse(endpoint); err == nil && parsed.Scheme != "unix" {
		name = parsed.Hostname()
	}
	name = cmp.Or(os.Getenv(HostVariable), name)
	if name == "" {
		return ""
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // doctor reports a name that does not resolve
	isOurs := func(address netip.Addr) bool { return address.IsLoopback() || address.Unmap().IsUnspecified() }
	if slices.ContainsFunc(addresses, isOurs) {
		return ""
	}
	return name
}

// AvailableMemory is what new nodes can take, in bytes. Of another kernel's memory, only the total is known.
func AvailableMemory(ctx context.Context) (available int64, known bool) {
	total, available := host.Memory()
	name, _ := Preferred() // whoever needs the engine reports these errors
	if found, err := Detect(ctx, name); err == nil && found.Elsewhere && found.Memory != total {
		return found.Memory, found.Memory > 0
	}
	return available, total > 0
}

// WithoutProxies returns flags for a new container. Without them, Docker gives it the proxies in the user's
// config.json, and Podman those in its own environment, passwords and all.
func WithoutProxies() (flags []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		flags = append(flags, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
	}
	return flags
}
