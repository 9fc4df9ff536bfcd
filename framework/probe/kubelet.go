package probe

// AskKubelet tries a GET on the kubelet of the pod's own node. The reply has
// no body when the request is allowed, since that may describe other people's pods.
type AskKubelet struct {
	// Address is the node's address and the kubelet's port.
	Address, Path string
	// TokenFile keeps the token out of the request, which the API server may log.
	TokenFile string
	// WebSocket upgrades the request, as exec needs, and waits for the stream to end.
	WebSocket bool
}

// Op implements Request.
func (AskKubelet) Op() Op[Answer] { return "ask-kubelet" }
