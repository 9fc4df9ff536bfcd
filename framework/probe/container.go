package probe

// Limits are what a container's cgroup allows. Zero is no limit.
type Limits struct {
	MemoryBytes int64 `json:"memoryBytes"`
	MilliCPU    int64 `json:"milliCPU"`
}

// ReadLimits reads the probe's own cgroup, of either version.
type ReadLimits struct{}

// Op implements Request.
func (ReadLimits) Op() Op[Limits] { return "read-limits" }
