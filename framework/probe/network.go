package probe

// Serve is a first argument for the probe. It answers HTTP on ServePort with the marker that follows.
const Serve = "serve"

// ServePort is the port of Serve.
const ServePort = 8080

// APIServer is a throwaway API server on the pod's own loopback.
type APIServer struct {
	// Kubeconfig is a file in the pod, which keeps the token out of the request.
	Kubeconfig string
	Port       int32
}

// Get tries one HTTP request. Aim it only at servers that the run started.
type Get struct{ URL string }

// Answer is what came of a request: a status, or the reason that there was none.
type Answer struct {
	Status int `json:"status,omitempty"`
	// Body is cut at 1 KiB.
	Body string `json:"body,omitempty"`
	// Failure is an errno name, "timeout" or "dns".
	Failure string `json:"failure,omitempty"`
}

// Op implements Request.
func (Get) Op() Op[Answer] { return "get" }
