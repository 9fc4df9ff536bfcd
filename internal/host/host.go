// Package host finds out what is unusual about this machine.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const capSysResource = 24

// Facts are read from the kernel and the file system. Off Linux, all are zero.
type Facts struct {
	// CannotRaiseLimits is set when CAP_SYS_RESOURCE is out of reach, even for root.
	CannotRaiseLimits bool
	// MaxOpenFiles and MaxProcesses are the highest limits that need no raising.
	MaxOpenFiles, MaxProcesses uint64
	Systemd                    bool
	HybridCgroups              bool
	Netavark, CNIPlugins       bool
}

var boundingSet = regexp.MustCompile(`CapBnd:\s*([0-9a-f]+)`)

// Inspect reads the facts.
func Inspect() Facts {
	facts := Facts{
		MaxOpenFiles:  hardLimit(unix.RLIMIT_NOFILE),
		MaxProcesses:  hardLimit(unix.RLIMIT_NPROC),
		Systemd:       Exists("/run/systemd/system"),
		HybridCgroups: Exists("/sys/fs/cgroup/unified/cgroup.procs"),
		Netavark:      Exists("/usr/lib/podman/netavark", "/usr/libexec/podman/netavark"),
		CNIPlugins:    Exists("/usr/lib/cni/bridge", "/usr/libexec/cni/bridge", "/opt/cni/bin/bridge"),
	}
	// Podman first lowers its own process limit to pid_max, and cannot go back above that.
	if pidMax, ok := Sysctl("kernel/pid_max"); ok {
		facts.MaxProcesses = min(facts.MaxProcesses, pidMax-1)
	}
	status, _ := os.ReadFile("/proc/self/status")
	if match := boundingSet.FindSubmatch(status); match != nil {
		capabilities, err := strconv.ParseUint(string(match[1]), 16, 64)
		facts.CannotRaiseLimits = err == nil && capabilities&(1<<capSysResource) == 0
	}
	return facts
}

// Exists reports whether any of the paths does.
func Exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// Sysctl reads a numeric kernel setting, such as "kernel/pid_max".
func Sysctl(name string) (value uint64, ok bool) {
	content, err := os.ReadFile("/proc/sys/" + name)
	if err != nil {
		return 0, false
	}
	value, err = strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64)
	return value, err == nil
}

// Memory is in bytes. available is the kernel's estimate of what new programs can take without swapping.
// Off Linux, both are zero.
func Memory() (total, available int64) {
	info, _ := os.ReadFile("/proc/meminfo")
	for line := range strings.Lines(string(info)) {
		_, _ = fmt.Sscanf(line, "MemTotal: %d kB", &total) // any other line leaves it as it is
		_, _ = fmt.Sscanf(line, "MemAvailable: %d kB", &available)
	}
	return total << 10, available << 10
}

func hardLimit(resource int) uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit) // fails only for an unknown resource
	return limit.Max
}

// Disk is the file system that holds a path.
type Disk struct {
	Device string
	Free   uint64
}

// DiskOf describes the file system on which path is, or would be made.
func DiskOf(path string) (Disk, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		return DiskOf(filepath.Dir(path))
	}
	var usage unix.Statfs_t
	if err := unix.Statfs(path, &usage); err != nil {
		return Disk{}, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return Disk{Device: fmt.Sprint(stat.Dev), Free: usage.Bavail * uint64(usage.Bsize)}, nil
}
