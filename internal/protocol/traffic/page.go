package traffic

import "github.com/haruspex/haruspex/framework/probe"

// MaxPage is the most bytes of a Page.
const MaxPage = 8 << 20

// ReadPage sends one GET. Aim it only at the run's own pods, and at a server that the user named.
type ReadPage struct{ URL string }

// Page is the answer. It is not fit to be evidence.
type Page struct {
	Body []byte
	// Error is set if there was no answer, or its status was not 200.
	Error string
}

// Op implements probe.Request.
func (ReadPage) Op() probe.Op[Page] { return "read-page" }
