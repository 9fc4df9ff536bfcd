package probe

import (
	"slices"
	"time"
)

// MarkerVariable holds a marked process's marker, so that reading its environment can be checked.
const MarkerVariable = "HARUSPEX_MARKER"

// IDRange is one line of a uid_map or gid_map.
type IDRange struct {
	Inside  uint32 `json:"inside"`
	Outside uint32 `json:"outside"`
	Length  uint32 `json:"length"`
}

// Overlaps reports whether two ranges share an id outside.
func (r IDRange) Overlaps(other IDRange) bool {
	return uint64(r.Outside) < uint64(other.Outside)+uint64(other.Length) &&
		uint64(other.Outside) < uint64(r.Outside)+uint64(r.Length)
}

// Identity is a process as /proc shows it to the observer. From the node, the ids are the node's.
type Identity struct {
	PID          int       `json:"pid"`
	UID          uint32    `json:"uid"`
	EffectiveUID uint32    `json:"effectiveUID"`
	GID          uint32    `json:"gid"`
	UIDMap       []IDRange `json:"uidMap"`
	GIDMap       []IDRange `json:"gidMap"`
	// Capabilities is the effective set, in hexadecimal.
	Capabilities string `json:"capabilities"`
	NoNewPrivs   bool   `json:"noNewPrivs"`
}

// IsRoot reports whether a process was seen, and was root.
func (i Identity) IsRoot() bool { return i.PID > 0 && i.UID == 0 && i.EffectiveUID == 0 }

// IsRemapped reports whether no id of the process's user namespace is one of the
// node's own users or groups, which end at 65535.
func (i Identity) IsRemapped() bool {
	reachesNodeIDs := IDRange{Length: 1 << 16}.Overlaps
	return len(i.UIDMap) > 0 && len(i.GIDMap) > 0 &&
		!slices.ContainsFunc(i.UIDMap, reachesNodeIDs) && !slices.ContainsFunc(i.GIDMap, reachesNodeIDs)
}

// Marked is a process that the run started. The probe acts on no process whose last argument is not its marker.
type Marked struct {
	PID    int
	Marker string
}

// IDs are what a setuid program of package exploits prints.
type IDs struct {
	UID          uint32 `json:"uid"`
	EffectiveUID uint32 `json:"effectiveUID"`
}

// Identify describes the probe's own process.
type Identify struct{}

// Find describes the one process whose last argument is Marker.
type Find struct {
	Marker string
	// Patience is how long to wait for it to start.
	Patience time.Duration
}

// Signal tries to send a marked process SIGWINCH, which it ignores.
type Signal struct{ Process Marked }

// Op implements Request.
func (Identify) Op() Op[Identity] { return "identify" }

// Op implements Request.
func (Find) Op() Op[Identity] { return "find" }

// Op implements Request.
func (Signal) Op() Op[Outcome] { return "signal" }
