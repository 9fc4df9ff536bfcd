package probe

import "time"

// First arguments for the probe, for use during faults.
const (
	// Repeat answers the Message in RepeatVariable ten times a second, and keeps the replies in RecordDir.
	Repeat = "repeat"
	// Press prints a line, and then keeps a core busy on SIGUSR1 or takes 448 MiB on SIGUSR2.
	Press = "press"
)

// RepeatVariable holds a Message as JSON.
const RepeatVariable = "HARUSPEX_REPEAT"

// RecordDir must be a volume, so that the record outlives a restart.
const RecordDir = "/volumes/record"

// Sample is one reply, and when it was asked for.
type Sample struct {
	At time.Time
	Response
}

// ReadRecord returns the samples so far.
type ReadRecord struct{}

// Op implements Request.
func (ReadRecord) Op() Op[[]Sample] { return "read-record" }
