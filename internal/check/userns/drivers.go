package userns

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed drivers.yaml
var tableText []byte

// driverTable is drivers.yaml, which describes the fields.
type driverTable struct {
	FileSystems []fileSystem
	Drivers     []driver
}

type fileSystem struct {
	Name    string
	Aliases []string
	Support effect
	Note    string
	Sources []string
}

type driver struct {
	Names         []string
	Mounts        string
	FollowsFSType bool
	WhenShared    string
	Exceptions    []struct{ Parameter, Value, Mounts string }
	Sources       []string
}

// nodeFolder is in place of a file system, for a driver whose volumes are hostPaths.
const nodeFolder = "hostPath"

var table = sync.OnceValue(func() (t driverTable) {
	if err := yaml.UnmarshalStrict(tableText, &t); err != nil {
		panic(err) // it is embedded, and a test reads it
	}
	return t
})

func findFileSystem(name string) (fileSystem, bool) {
	for _, f := range table().FileSystems {
		if strings.EqualFold(f.Name, name) || slices.Contains(f.Aliases, strings.ToLower(name)) {
			return f, true
		}
	}
	return fileSystem{}, false
}

func findDriver(name string) (driver, bool) {
	for _, d := range table().Drivers {
		for _, pattern := range d.Names {
			if matched, _ := path.Match(pattern, name); matched {
				return d, true
			}
		}
	}
	return driver{}, false
}

// fileSystemOf names what the driver mounts for a volume. That need not be among the table's file systems.
func (d driver) fileSystemOf(b backing) string {
	for _, exception := range d.Exceptions {
		value := parameter(b.parameters, exception.Parameter)
		if value != "" && (exception.Value == "" || strings.EqualFold(exception.Value, value)) {
			return exception.Mounts
		}
	}
	if b.shared && d.WhenShared != "" {
		return d.WhenShared
	}
	if !d.FollowsFSType {
		return d.Mounts
	}
	for _, fsType := range []string{
		parameter(b.parameters, "fstype"), parameter(b.parameters, "csi.storage.k8s.io/fstype"), b.fsType,
	} {
		if fsType != "" {
			return fsType
		}
	}
	return d.Mounts
}

// parameter ignores the case of the key, as most drivers do.
func parameter(parameters map[string]string, key string) string {
	for given, value := range parameters {
		if strings.EqualFold(given, key) {
			return value
		}
	}
	return ""
}
