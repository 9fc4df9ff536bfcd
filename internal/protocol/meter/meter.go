// Package meter defines the messages of the program that makes load and takes
// samples inside a pod. The program is in fixtures/meter; reach it with Pod.Program(Program).
package meter

import (
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// Program is the meter's path in the probe image.
const Program = "/meter"

// Format is the way in which a list is asked for.
type Format string

// The formats.
const (
	JSON     Format = "JSON"
	Protobuf Format = "protobuf"
	YAML     Format = "YAML"
	// PrettyJSON is asked for as curl does, by its User-Agent alone.
	PrettyJSON Format = "pretty JSON"
	// Table is what plain `kubectl get` asks for: columns, and each object's metadata.
	Table Format = "Table"
)

// Collection is a namespace of objects on a throwaway API server.
type Collection struct {
	Namespace string
	// Custom makes them custom resources and not ConfigMaps.
	Custom bool
}

// List is one way to read a collection.
type List struct {
	Server probe.APIServer
	Collection
	Format Format
}

// Fill creates a collection of random text, and waits until each server has it all.
type Fill struct {
	Servers []probe.APIServer
	Collection
	Objects, ObjectKiB int
	// InMetadata puts the text in an annotation, where a Table has it too.
	InMetadata bool
	Seed       int64
}

// Contents identify what a list decoded to. They are fit to be evidence.
type Contents struct {
	Items  int    `json:"items"`
	SHA256 string `json:"sha256"`
}

// Read decodes a whole list, in JSON of either kind or in protobuf.
type Read struct{ List }

// Hold has clients stall after the headers. The reply is how far that raises the server's live heap, in MiB.
// Unless the server is still answering every one of them when it is read, the observation ends.
type Hold struct {
	List
	Clients int
	// Informers makes the clients client-go's informers, which use WatchList where they can.
	Informers bool
}

// Sync runs informers until they have the whole collection.
type Sync struct {
	List
	Clients int
}

// Synced is how an informer ended. It is fit to be evidence.
type Synced struct {
	// Listed is set if it sent an ordinary list request.
	Listed bool `json:"listed"`
	Contents
}

// PeakResident returns the most memory, in MiB, that the server has had since the last such request.
// The pod must share its process namespace.
type PeakResident struct {
	Server probe.APIServer
	// Settle first waits for the server to give back what it no longer uses, which could hide a later rise.
	Settle bool
}

// FirstByte returns the milliseconds from sending a request on an open connection to the first byte of its body.
type FirstByte struct{ List }

// Burst has clients stall until all have been answered or cut off, and then read to the end.
// The reply is how many got the whole list.
type Burst struct {
	List
	Clients int
}

// EtcdTraffic returns how many MiB etcd sends while one up-to-date list is read.
type EtcdTraffic struct {
	List
	MetricsURL string
}

// Attack has vegeta POST one body to several paths of the pod's own API server, one at a time and at most PerSecond.
// They go in rounds, each with one request to every path in a random order.
type Attack struct {
	Paths           []string
	Body            []byte
	RequestsPerPath int
	PerSecond       int
	// Sought is text to look for in each reply.
	Sought string
	Seed   int64
}

// Attacked is what came of the requests to one path. Any status but 201 ends the observation.
type Attacked struct {
	Milliseconds []float64
	// Found is how many replies had the text.
	Found int
}

// FileWork creates, writes, reads back, describes and removes files. The reply is the median file's time in
// milliseconds, which the few that were interrupted do not move.
type FileWork struct {
	Dir        string
	Files, KiB int
	// Delay is added to each file, to show that a slowdown would be noticed.
	Delay time.Duration
}

// Op implements probe.Request.
func (Fill) Op() probe.Op[probe.Done] { return "fill" }

// Op implements probe.Request.
func (Read) Op() probe.Op[Contents] { return "read" }

// Op implements probe.Request.
func (Hold) Op() probe.Op[float64] { return "hold" }

// Op implements probe.Request.
func (Sync) Op() probe.Op[[]Synced] { return "sync" }

// Op implements probe.Request.
func (PeakResident) Op() probe.Op[float64] { return "peak-resident" }

// Op implements probe.Request.
func (FirstByte) Op() probe.Op[float64] { return "first-byte" }

// Op implements probe.Request.
func (Burst) Op() probe.Op[int] { return "burst" }

// Op implements probe.Request.
func (EtcdTraffic) Op() probe.Op[float64] { return "etcd-traffic" }

// Op implements probe.Request.
func (Attack) Op() probe.Op[[]Attacked] { return "attack" }

// Op implements probe.Request.
func (FileWork) Op() probe.Op[float64] { return "file-work" }
