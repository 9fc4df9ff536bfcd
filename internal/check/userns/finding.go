package userns

// effect is what a finding means for hostUsers: false.
type effect string

const (
	forbids effect = "forbids"
	breaks  effect = "breaks"
	weakens effect = "weakens"
	unknown effect = "unknown"
	// works is never reported.
	works effect = "works"
	// unjudged is for pods that could not be read, and unanswered for a dry run that did not tell.
	unjudged   effect = "unjudged"
	unanswered effect = "unanswered"
)

// cause groups findings in the summary.
type cause string

const (
	causeHostNamespace cause = "host namespace"
	causeBlockDevice   cause = "raw block device"
	causeAdmission     cause = "admission"
	causeHighID        cause = "id above the range"
	causeWindows       cause = "Windows"
	causeFileSystem    cause = "file system"
	causeHostPath      cause = "hostPath"
	causePrivilege     cause = "privilege"
	causeStorage       cause = "storage"
	causeDevice        cause = "device"
	causeRuntimeClass  cause = "runtime class"
	causeNoTemplate    cause = "no pod template"
	causeNotRead       cause = "not read"
	causeDryRun        cause = "dry run"
)

// finding names fields, classes, drivers and a hostPath's path. It has no other value, unless that is an id.
type finding struct {
	Effect effect `json:"effect"`
	Cause  cause  `json:"cause"`
	Field  string `json:"field,omitempty"`
	Why    string `json:"why"`
	// ExcusedBy is the flag by which the user excused it, such as "--excuse driver=pxd.portworx.com".
	ExcusedBy string `json:"excusedBy,omitempty"`
	// Excusable is a flag that would excuse it.
	Excusable string `json:"excusable,omitempty"`

	// names are what --excuse can call it by, with the most useful first.
	names []name
}

// message says what was found, and how it was or can be excused.
func (f finding) message() string {
	switch {
	case f.ExcusedBy != "":
		return f.Why + " (excused by " + f.ExcusedBy + ")"
	case f.Excusable != "":
		return f.Why + " (to accept that: " + f.Excusable + ")"
	default:
		return f.Why
	}
}

// String is the field and the message.
func (f finding) String() string {
	if f.Field == "" {
		return f.message()
	}
	return f.Field + ": " + f.message()
}

// in says which of a workload's pods the finding is about. place is "" if it has only one.
func (f finding) in(place string) finding {
	if place != "" && f.Field != "" {
		place += ", "
	}
	f.Field = place + f.Field
	return f
}
