package userns

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/host/command"
)

// name is something that the user can excuse, such as driver=pxd.portworx.com.
type name struct{ kind, value string }

func (n name) String() string { return n.kind + "=" + n.value }

func (n name) flag() string { return command.Quote("--excuse", n.String()) }

const (
	driverName       = "driver"
	storageClassName = "storage-class"
	claimName        = "claim"
	fileSystemName   = "file-system"
	hostPathName     = "host-path"
	deviceName       = "device"
	runtimeClassName = "runtime-class"
	apiGroupName     = "api-group"
	dryRunName       = "dry-run"

	// defaultClass stands for the class of a claim that names none. No StorageClass can have this name.
	defaultClass = "_default"
)

var nameKinds = []string{
	driverName, storageClassName, claimName, fileSystemName, hostPathName, deviceName, runtimeClassName,
	apiGroupName, dryRunName,
}

// excuses are the values of --excuse.
type excuses struct {
	given []name
	used  map[name]bool
}

func parseExcuses(values []string) (excuses, error) {
	parsed := excuses{used: map[name]bool{}}
	for _, value := range values {
		kind, value, _ := strings.Cut(value, "=")
		if !slices.Contains(nameKinds, kind) || value == "" {
			return parsed, fmt.Errorf("--excuse %s: write TYPE=NAME, where TYPE is one of %s",
				kind, strings.Join(nameKinds, ", "))
		}
		parsed.given = append(parsed.given, name{kind, value})
	}
	return parsed, nil
}

// apply marks the findings that are excused, and gives each other unknown one its flag. What breaks has no excuse.
func (e excuses) apply(findings []finding) []finding {
	for i := range findings {
		f := &findings[i]
		if !slices.Contains([]effect{unknown, unjudged, unanswered}, f.Effect) || len(f.names) == 0 {
			continue
		}
		for _, n := range f.names {
			if slices.Contains(e.given, n) {
				f.ExcusedBy, e.used[n] = n.flag(), true
			}
		}
		if f.ExcusedBy == "" {
			f.Excusable = f.names[0].flag()
		}
	}
	return findings
}

func (e excuses) unused() []name {
	return slices.DeleteFunc(slices.Clone(e.given), func(n name) bool { return e.used[n] })
}

// excuseKinds is the flag that excuses the kinds.
func excuseKinds(kinds ...schema.GroupKind) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.String())
	}
	return command.Quote("--excuse-kind", strings.Join(names, ","))
}
