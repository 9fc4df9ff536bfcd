package oscal

import "time"

// Document is the part of OSCAL's assessment results model that we write. No list in it may be present and empty.
type Document struct {
	AssessmentResults assessmentResults `json:"assessment-results"`
}

type assessmentResults struct {
	UUID       string     `json:"uuid"`
	Metadata   metadata   `json:"metadata"`
	ImportAP   link       `json:"import-ap"`
	Results    []result   `json:"results"`
	BackMatter backMatter `json:"back-matter"`
}

type metadata struct {
	Title        string    `json:"title"`
	LastModified time.Time `json:"last-modified"`
	Version      string    `json:"version"`
	OSCALVersion string    `json:"oscal-version"`
	Remarks      string    `json:"remarks"`
}

type link struct {
	Href string `json:"href"`
	Rel  string `json:"rel,omitempty"`
}

type property struct {
	Name      string `json:"name"`
	Namespace string `json:"ns"`
	Value     string `json:"value"`
}

type result struct {
	UUID             string           `json:"uuid"`
	Title            string           `json:"title"`
	Description      string           `json:"description"`
	Start            time.Time        `json:"start"`
	End              time.Time        `json:"end"`
	Props            []property       `json:"props"`
	Links            []link           `json:"links"`
	LocalDefinitions localDefinitions `json:"local-definitions"`
	ReviewedControls reviewedControls `json:"reviewed-controls"`
	Observations     []observation    `json:"observations"`
	Findings         []finding        `json:"findings,omitempty"`
}

type localDefinitions struct {
	InventoryItems []inventoryItem `json:"inventory-items"`
}

type inventoryItem struct {
	UUID        string     `json:"uuid"`
	Description string     `json:"description"`
	Props       []property `json:"props,omitempty"`
}

type reviewedControls struct {
	Selections []selection `json:"control-selections"`
}

type selection struct {
	Description string            `json:"description"`
	Props       []property        `json:"props"`
	Controls    []selectedControl `json:"include-controls"`
}

type selectedControl struct {
	ID string `json:"control-id"`
}

type observation struct {
	UUID        string             `json:"uuid"`
	Title       string             `json:"title"`
	Description string             `json:"description"`
	Props       []property         `json:"props"`
	Methods     []string           `json:"methods"`
	Types       []string           `json:"types,omitempty"`
	Subjects    []subject          `json:"subjects"`
	Evidence    []relevantEvidence `json:"relevant-evidence,omitempty"`
	Collected   time.Time          `json:"collected"`
	Remarks     string             `json:"remarks,omitempty"`
}

type subject struct {
	UUID string `json:"subject-uuid"`
	Type string `json:"type"`
}

type relevantEvidence struct {
	Href        string     `json:"href,omitempty"`
	Description string     `json:"description"`
	Props       []property `json:"props"`
}

type finding struct {
	UUID         string               `json:"uuid"`
	Title        string               `json:"title"`
	Description  string               `json:"description"`
	Props        []property           `json:"props"`
	Target       target               `json:"target"`
	Observations []relatedObservation `json:"related-observations"`
}

type target struct {
	Type   string `json:"type"`
	ID     string `json:"target-id"`
	Status status `json:"status"`
}

type status struct {
	State  string `json:"state"`
	Reason string `json:"reason"`
}

type relatedObservation struct {
	UUID string `json:"observation-uuid"`
}

type backMatter struct {
	Resources []resource `json:"resources"`
}

type resource struct {
	UUID        string         `json:"uuid"`
	Title       string         `json:"title"`
	Description string         `json:"description,omitempty"`
	Links       []resourceLink `json:"rlinks,omitempty"`
}

type resourceLink struct {
	Href      string `json:"href"`
	MediaType string `json:"media-type"`
	Hashes    []hash `json:"hashes"`
}

type hash struct {
	Algorithm string `json:"algorithm"`
	Value     string `json:"value"`
}
