// Package wire is how requests reach the programs in the probe image, and how their replies come back.
package wire

import (
	"encoding/json"
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// First arguments for the probe.
const (
	// Do, followed by a Message, answers with a Response.
	Do = "do"
	// Converse, followed by a duration, answers each line of its input as Do would, until it is left waiting that long.
	Converse = "converse"
	// Repeat answers the Message in RepeatVariable ten times a second, and keeps the replies in RecordDir.
	Repeat = "repeat"
)

// Message is a request on the wire.
type Message struct {
	Op      string          `json:"op"`
	Request json.RawMessage `json:"request"`
	// OnNode asks the agent to do it in the node's mount namespace.
	OnNode *probe.OnNode `json:"onNode,omitempty"`
}

// Response is a reply on the wire. An Error means that the probe could not try;
// an attempt that was tried and denied is a Reply.
type Response struct {
	Reply json.RawMessage `json:"reply,omitempty"`
	Error string          `json:"error,omitempty"`
}

// RepeatVariable holds a Message as JSON.
const RepeatVariable = "HARUSPEX_REPEAT"

// RecordDir must be a volume, so that the record outlives a restart.
const RecordDir = "/volumes/record"

// Sample is one reply, and when it was asked for.
type Sample struct {
	At time.Time
	Response
}

// ReadRecord returns the samples so far, in the order in which they were asked for.
type ReadRecord struct{}

// Op implements probe.Request.
func (ReadRecord) Op() probe.Op[[]Sample] { return "read-record" }
