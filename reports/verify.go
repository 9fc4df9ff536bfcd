package reports

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/proto"
)

// ErrUnknownClaim is what a Judge returns for a claim or revision that it does not have.
var ErrUnknownClaim = errors.New("this release does not have that revision of the claim")

// Judge returns the entry that a claim's evidence supports. Evidence is nil when the report has none.
type Judge func(recorded Claim, evidence []byte) (Claim, error)

// Verified is a report that is genuine.
type Verified struct {
	Report *Report
	// Files counts the files whose digests were checked.
	Files int
	// Judged counts the verdicts that were reached again from their evidence.
	Judged int
	// NotJudged lists claims that the judge does not know. The signature alone vouches for them.
	NotJudged []string
	// Signature is what was checked of who signed it, and when.
	Signature
	// Content is every file, the bundle too, as it was when it was checked.
	Content Files
}

// Verify checks that dir holds exactly the files that key signed, and that each
// verdict and the result follow from them. It never trusts the report's own signer.pub.
func Verify(dir string, key *ecdsa.PublicKey, judge Judge) (*Verified, error) {
	return VerifyByAny(dir, []*ecdsa.PublicKey{key}, judge)
}

// VerifyByAny is Verify for a report that one of several keys signed.
func VerifyByAny(dir string, keys []*ecdsa.PublicKey, judge Judge) (*Verified, error) {
	return VerifyWith(dir, Keys(keys), judge)
}

// VerifyWith is Verify for any signature that trust accepts, such as a keyless one.
func VerifyWith(dir string, trust Trust, judge Judge) (*Verified, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	bundle, err := f.read(BundleFile, maxBundleSize)
	if err != nil {
		return nil, err
	}
	payload, signature, err := trust.Open(bundle)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", BundleFile, err)
	}
	statement, err := decodeStatement(payload)
	if err != nil {
		return nil, err
	}
	files, err := f.readSubjects(statement.GetSubject())
	if err != nil {
		return nil, err
	}
	report, err := decodeReport(files[ReportFile])
	if err != nil {
		return nil, err
	}
	verified := &Verified{Report: report, Files: len(files), Signature: signature, Content: files}
	files[BundleFile] = bundle
	return verified, errors.Join(
		report.Signer.checkAgainst(signature),
		verified.judgeAgain(files, judge),
		report.checkWaivers(),
		checkResult(report, files, statement),
	)
}

func (v *Verified) judgeAgain(files Files, judge Judge) error {
	var problems []error
	seen := map[string]bool{}
	for _, recorded := range v.Report.Claims {
		if seen[EvidencePath(recorded.ID)] {
			problems = append(problems, fmt.Errorf("%s is listed twice", recorded.ID))
		}
		seen[EvidencePath(recorded.ID)] = true
		for i := range recorded.Nodes {
			seen[NodeEvidencePath(recorded.ID, i)] = true
		}
		err := v.judgeClaim(recorded, EvidencePath(recorded.ID), files, judge)
		if err == nil {
			err = v.judgeNodes(recorded, files, judge)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", recorded.ID, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if (strings.HasPrefix(name, evidenceDir+"/") || strings.HasPrefix(name, nodesDir+"/")) && !seen[name] {
			problems = append(problems, fmt.Errorf("%s belongs to no claim", name))
		}
	}
	return errors.Join(problems...)
}

func (v *Verified) judgeClaim(recorded Claim, path string, files Files, judge Judge) error {
	evidence, observed := files[path]
	switch {
	case recorded.Revision < 1:
		return fmt.Errorf("recorded with revision %d, which no claim has", recorded.Revision)
	case (recorded.Verdict == Skipped) != (recorded.Skip != nil):
		return errors.New("its verdict and skip fields disagree")
	case observed != (recorded.Evidence != ""), observed && recorded.Evidence != path:
		return errors.New("its entry and the report's files disagree on its evidence")
	case recorded.Debug != "" && (recorded.Debug != DebugPath(recorded.ID) || files[recorded.Debug] == nil):
		return errors.New("its entry and the report's files disagree on its debug file")
	case !observed && recorded.Verdict != Inconclusive && recorded.Verdict != Skipped:
		return fmt.Errorf("recorded as %s with no evidence", recorded.Verdict)
	case observed && v.Report.Under != "" &&
		(recorded.Fault == nil || recorded.Fault.Name != v.Report.Under || !recorded.Fault.LandedAndHealed()):
		return fmt.Errorf("recorded with no evidence that the fault %s took effect and ended", v.Report.Under)
	}
	supported, err := judge(recorded, evidence)
	entry := v.Report.claim(recorded.ID)
	entry.Custom, entry.NotJudged = supported.Custom, errors.Is(err, ErrUnknownClaim)
	switch {
	case errors.Is(err, ErrUnknownClaim):
		v.NotJudged = append(v.NotJudged, recorded.ID)
		return nil
	case err != nil:
		return err
	case supported.Level != recorded.Level:
		return fmt.Errorf("recorded as %s, but the claim is %s", recorded.Level, supported.Level)
	case recorded.Hazard && !supported.Hazard: // early releases marked none, so the other way round is no lie
		return errors.New("recorded as a hazard, which the claim is not")
	case supported.Fidelity != recorded.Fidelity:
		return fmt.Errorf("recorded with fidelity %s, but the claim's is %s", recorded.Fidelity, supported.Fidelity)
	case supported.Statement != recorded.Statement:
		return fmt.Errorf("recorded with a statement that is not the claim's: %q", supported.Statement)
	case !observed:
		return nil
	case supported.Verdict != recorded.Verdict:
		return fmt.Errorf("recorded as %s, but its evidence gives %s: %s",
			recorded.Verdict, supported.Verdict, supported.Reason)
	}
	if err := recorded.Objects.checkAgainst(supported.Objects); err != nil {
		return err
	}
	v.Judged++
	return nil
}

func checkResult(report *Report, files Files, statement *intoto.Statement) error {
	if concluded := report.Conclude(); concluded != report.Result {
		return fmt.Errorf("the result is recorded as %s, but the verdicts give %s", report.Result, concluded)
	}
	if report.Scope != nil && *report.Scope != report.countScope() {
		return errors.New("the counts in its scope do not follow from its claims")
	}
	predicate, err := predicateOf(report, files[ReportFile])
	if err == nil && !proto.Equal(predicate, statement.GetPredicate()) {
		err = fmt.Errorf("the signed test result disagrees with %s", ReportFile)
	}
	return err
}
