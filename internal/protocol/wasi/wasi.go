// Package wasi describes the programs of the Wasm probe's image. Each answers one request, and ends.
package wasi

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// Paths in the image.
const (
	// Module answers Greet and probe.Read. It uses only standard WASI.
	Module = "/wasi.wasm"
	// Native is the same source, built for the node's processor.
	Native = "/wasi"
	// Sender answers probe.Send. It uses WasmEdge's socket calls, so a runtime that lacks them cannot load it.
	Sender = "/wasisend.wasm"
)

// Greet asks a program to repeat a token.
type Greet struct{ Token string }

// Greeting is the reply to Greet.
type Greeting struct {
	Token string
	// Platform is what the program was built for, such as "wasip1/wasm".
	Platform string
	// At is by the node's clock.
	At time.Time
}

// Op implements probe.Request.
func (Greet) Op() probe.Op[Greeting] { return "greet" }

// errnos are those that a claim tells apart. WASI has other numbers for them than Linux has.
var errnos = map[syscall.Errno]string{
	syscall.ENOENT: "ENOENT", syscall.EACCES: "EACCES", syscall.EPERM: "EPERM",
	syscall.ETIMEDOUT: probe.TimedOut, syscall.ECONNREFUSED: "ECONNREFUSED", syscall.EHOSTUNREACH: "EHOSTUNREACH",
}

// Outcome turns the runtime's answer into a reply. Any other error is the program's own failure.
func Outcome(err error) (probe.Outcome, error) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errnos[errno] != "" {
		return probe.Outcome{Errno: errnos[errno]}, nil
	}
	if err != nil {
		return probe.Outcome{}, fmt.Errorf("neither success nor a denial: %w", err)
	}
	return probe.Outcome{Succeeded: true}, nil
}
