package export

// Log is a SARIF 2.1.0 log. It and the types below have only the properties that Haruspex writes.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool        tool         `json:"tool"`
	Invocations []invocation `json:"invocations"`
	Results     []result     `json:"results"`
}

type tool struct {
	Driver driver `json:"driver"`
}

type driver struct {
	Name           string `json:"name"`
	Version        string `json:"version,omitempty"`
	InformationURI string `json:"informationUri"`
	Rules          []rule `json:"rules"`
}

type rule struct {
	ID                   string        `json:"id"`
	ShortDescription     message       `json:"shortDescription"`
	FullDescription      message       `json:"fullDescription"`
	Help                 message       `json:"help"`
	DefaultConfiguration configuration `json:"defaultConfiguration"`
}

type configuration struct {
	Level level `json:"level"`
}

type message struct {
	Text string `json:"text"`
}

type invocation struct {
	ExitCode            int            `json:"exitCode"`
	ExecutionSuccessful bool           `json:"executionSuccessful"`
	Notifications       []notification `json:"toolExecutionNotifications,omitempty"`
}

type notification struct {
	Level   level   `json:"level"`
	Message message `json:"message"`
}

type result struct {
	RuleID              string       `json:"ruleId"`
	RuleIndex           int          `json:"ruleIndex"`
	Level               level        `json:"level"`
	Message             message      `json:"message"`
	Locations           []location   `json:"locations"`
	PartialFingerprints fingerprints `json:"partialFingerprints"`
	// Suppressions is never nil: SARIF wants it in all of a run's results or in none.
	Suppressions []suppression `json:"suppressions"`
}

// fingerprints has no primaryLocationLineHash: GitHub's upload-sarif adds that, and warns of any other value.
type fingerprints struct {
	Subject string `json:"haruspexSubject/v1"`
}

type suppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

type location struct {
	Physical physicalLocation  `json:"physicalLocation"`
	Logical  []logicalLocation `json:"logicalLocations,omitempty"`
}

type physicalLocation struct {
	Artifact artifactLocation `json:"artifactLocation"`
	Region   region           `json:"region"`
}

type artifactLocation struct {
	URI string `json:"uri"`
}

type region struct {
	StartLine int `json:"startLine"`
}

type logicalLocation struct {
	FullyQualifiedName string `json:"fullyQualifiedName"`
	Kind               string `json:"kind"`
}
