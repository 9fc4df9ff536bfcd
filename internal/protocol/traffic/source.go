package traffic

// Source is a first argument for the program. It stands in for Prometheus on Port, under the path /LOSS/WORKLOAD.
// Every query gets the value 0 until LosePath is asked for. From then on, it fails in the way that LOSS names.
const Source = "source"

// A Source's own paths.
const (
	LosePath = "/lose"
	// SilencePath has, in JSON, the seconds since each workload last got a value. One that never did is left out.
	SilencePath = "/silence"
	// DomainPath has the absolute domain of the cluster's Services, such as "svc.cluster.local.".
	DomainPath = "/domain"
)

// Loss is a way in which an autoscaler loses its metric.
type Loss string

// The losses that a Source acts out.
const (
	Hangs        Loss = "hangs"
	Unavailable  Loss = "unavailable"
	Unauthorized Loss = "unauthorized"
	Garbled      Loss = "garbled"
	Empty        Loss = "empty"
)

// The losses that take a change in the cluster.
const (
	// Refused is a Service with no endpoint, and Nameless one that is deleted. The Source would still answer.
	Refused  Loss = "refused"
	Nameless Loss = "nameless"
	// SecretDeleted is Unauthorized, and the Secret with the token has gone too.
	SecretDeleted Loss = "secret-deleted"
)
