package probe

// Owner is a user and a group.
type Owner struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
}

// File is what stat says of a file.
type File struct {
	Owner
	// Mode is the permission bits in octal, such as "4755".
	Mode string `json:"mode"`
}

// Read tries to read a file. The content never leaves the probe; a file that
// can be read but lacks Containing is the wrong file, and ends the observation.
type Read struct {
	Path       string
	Containing string
}

// Append tries to add a line to a file that exists.
type Append struct{ Path string }

// OpenForWriting tries to open a file for writing, and closes it unwritten.
type OpenForWriting struct{ Path string }

// MakeDevice tries to make a node for the null device, and removes it unopened.
type MakeDevice struct{ Path string }

// Stat describes a file.
type Stat struct{ Path string }

// Create makes a new file, owned by the probe's user unless Owner is set.
type Create struct {
	Path    string
	Content string
	Mode    uint32
	Owner   *Owner
}

// Op implements Request.
func (Read) Op() Op[Outcome] { return "read" }

// Op implements Request.
func (Append) Op() Op[Outcome] { return "append" }

// Op implements Request.
func (OpenForWriting) Op() Op[Outcome] { return "open-for-writing" }

// Op implements Request.
func (MakeDevice) Op() Op[Outcome] { return "make-device" }

// Op implements Request.
func (Stat) Op() Op[File] { return "stat" }

// Op implements Request.
func (Create) Op() Op[Done] { return "create" }
