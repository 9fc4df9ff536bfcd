package doctor

import "path/filepath"

// Disk space, measured on amd64 and rounded up.
const (
	RoomToBuild   = 10 << 30 // modules, compiled packages, binaries and the archive
	RoomToPull    = 1 << 30
	RoomForProbe  = 256 << 20
	RoomForImage  = 2 << 30 // in the engine, unpacked
	RoomForNode   = 1 << 30
	RoomForCilium = 2 << 30 // in each node
	roomForReport = 16 << 20

	RoomToBuildServers = 4 << 30 // etcd and kube-apiserver alone
	RoomForServers     = 256 << 20
	RoomForEtcd        = 256 << 20 // it allocates two log files of 64 MB at once
)

// RoomForReport is empty for a command that writes none, and so has no dir.
func RoomForReport(dir string) []Room {
	absolute, err := filepath.Abs(dir)
	if err != nil || dir == "" {
		return nil
	}
	return []Room{{For: "the report", Dir: absolute, Bytes: roomForReport}}
}
