package probe

// EditionVariable tells the two probe images apart. They differ in nothing else.
const EditionVariable = "HARUSPEX_EDITION"

// The values of EditionVariable.
const (
	FirstEdition  = "first"
	SecondEdition = "second"
)

// Limits are what a container's cgroup allows. Zero is no limit.
type Limits struct {
	MemoryBytes int64 `json:"memoryBytes"`
	MilliCPU    int64 `json:"milliCPU"`
}

// ReadLimits reads the probe's own cgroup, of either version.
type ReadLimits struct{}

// Edition returns the value of EditionVariable.
type Edition struct{}

// Op implements Request.
func (ReadLimits) Op() Op[Limits] { return "read-limits" }

// Op implements Request.
func (Edition) Op() Op[string] { return "edition" }
