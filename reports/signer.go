package reports

import "fmt"

// Signer is what the signer says of the signature. Verified has what was checked.
type Signer struct {
	Fingerprint string `json:"fingerprint"`
	// MadeForThisRun is set when the key did not exist before, so nobody can have trusted it yet.
	MadeForThisRun bool `json:"madeForThisRun"`
	// Name is who the signer says it is.
	Name string `json:"name,omitempty"`
	// Identity and Issuer are those in the certificate of a keyless signature.
	Identity string `json:"identity,omitempty"`
	Issuer   string `json:"issuer,omitempty"`
	// Timestamped and Logged say what the bundle has. The signature cannot cover those parts,
	// so without this nobody would notice that one was removed.
	Timestamped bool `json:"timestamped,omitempty"`
	Logged      bool `json:"logged,omitempty"`
	// Failure says why the report is not signed as was asked.
	Failure string `json:"failure,omitempty"`
}

// IsKeyless reports whether a certificate, and not a key, says who signed.
func (s Signer) IsKeyless() bool { return s.Identity != "" }

// FailureCaveat is the sentence for Failure.
func (s Signer) FailureCaveat() string {
	return "The report is not signed as was asked, so the run cannot pass. Its verdicts stand. The cause: " + s.Failure
}

// StatedName is Name as it must be shown, or "".
func (s Signer) StatedName() string {
	if s.Name == "" {
		return ""
	}
	return fmt.Sprintf("%.200q, by the signer's own statement", s.Name)
}

// Facts are for the report's own pages, which are written before the signature and so can vouch for none of it.
func (s Signer) Facts() (facts []Fact) {
	if s.Name != "" {
		facts = append(facts, Fact{"Signer", s.StatedName()})
	}
	if s.IsKeyless() {
		facts = append(facts, Fact{"Keyless identity", s.Identity + ", from " + s.Issuer + " (not checked here)"})
	} else {
		facts = append(facts, Fact{"Signing key", s.Fingerprint})
	}
	if s.Timestamped || s.Logged {
		facts = append(facts, Fact{"Time stamp", "not checked here; haruspex verify checks it"})
	}
	return facts
}

// VerifyFlags are those of `haruspex verify`, with placeholders: a report is no source for their values.
func (s Signer) VerifyFlags() string {
	switch {
	case s.IsKeyless():
		return "--certificate-identity IDENTITY --certificate-oidc-issuer ISSUER --trusted-root TRUSTED_ROOT"
	case s.Timestamped:
		return "--key PUBLIC_KEY --trusted-root TRUSTED_ROOT"
	default:
		return "--key PUBLIC_KEY"
	}
}

func (s Signer) checkAgainst(signature Signature) error {
	switch {
	case s.Fingerprint != signature.Fingerprint():
		return fmt.Errorf("%s names a key that is not the signature's", ReportFile)
	case s.Identity != signature.Identity || s.Issuer != signature.Issuer:
		return fmt.Errorf("%s names an identity or an issuer that is not the signature's", ReportFile)
	case s.Timestamped != signature.Timestamped:
		return fmt.Errorf("%s: a time stamp was added or removed after signing", BundleFile)
	case s.Logged != signature.Logged:
		return fmt.Errorf("%s: a log entry was added or removed after signing", BundleFile)
	}
	return nil
}
