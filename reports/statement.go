package reports

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	testresult "github.com/in-toto/attestation/go/predicates/test_result/v0"
	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"
)

// PredicateType is the value for cosign's --type flag.
const PredicateType = "https://in-toto.io/attestation/test-result/v0.1"

const digestAlgorithm = "sha256"

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func describe(name string, content []byte) *intoto.ResourceDescriptor {
	return &intoto.ResourceDescriptor{Name: name, Digest: map[string]string{digestAlgorithm: digest(content)}}
}

func encodeStatement(report *Report, files Files) ([]byte, error) {
	predicate, err := predicateOf(report, files[ReportFile])
	if err != nil {
		return nil, err
	}
	statement := &intoto.Statement{Type: intoto.StatementTypeUri, PredicateType: PredicateType, Predicate: predicate}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		statement.Subject = append(statement.Subject, describe(name, files[name]))
	}
	return protojson.Marshal(statement)
}

func decodeStatement(payload []byte) (*intoto.Statement, error) {
	var statement intoto.Statement
	if err := protojson.Unmarshal(payload, &statement); err != nil {
		return nil, fmt.Errorf("the signed payload is not an in-toto statement: %w", err)
	}
	if statement.GetPredicateType() != PredicateType {
		return nil, fmt.Errorf("the signed statement is a %q, not a test result", statement.GetPredicateType())
	}
	return &statement, statement.Validate()
}

// predicateOf maps four verdicts onto a predicate that has three lists and no word for "incomplete".
// It is PASSED only for a whole profile, in which no claim was skipped, waived or emulated, and no object excused.
func predicateOf(report *Report, reportJSON []byte) (*structpb.Struct, error) {
	result := &testresult.TestResult{Configuration: []*intoto.ResourceDescriptor{describe(ReportFile, reportJSON)}}
	for _, claim := range report.Claims {
		name := claim.attestedName()
		passed := !claim.Outcome().IsOpen() && claim.Fidelity != Emulated && !claim.Objects.Has(ObjectExcused)
		if report.Scope == nil { // as early releases signed it
			name, passed = claim.testName(), claim.Verdict == Proven
		}
		switch {
		case passed:
			result.PassedTests = append(result.PassedTests, name)
		case report.ResultOf(claim) == Failed:
			result.FailedTests = append(result.FailedTests, name)
		default:
			result.WarnedTests = append(result.WarnedTests, name)
		}
	}
	if report.Scope != nil && report.WholeProfile != "" {
		name := fmt.Sprintf("profile %s (%d of %d claims)",
			report.WholeProfile, report.Scope.Selected, report.Scope.Selected+report.Scope.LeftOut)
		result.Configuration = append(result.Configuration, describe(name, []byte(report.WholeProfile)))
	} else if report.Scope != nil {
		for _, id := range report.Target.NotSelected {
			result.WarnedTests = append(result.WarnedTests, id+" [left out]")
		}
	}
	switch {
	case report.Result != Passed:
		result.Result = "FAILED"
	case len(result.WarnedTests) > 0:
		result.Result = "WARNED"
	default:
		result.Result = "PASSED"
	}
	encoded, err := protojson.Marshal(result)
	if err != nil {
		return nil, err
	}
	predicate := &structpb.Struct{}
	return predicate, protojson.Unmarshal(encoded, predicate)
}

// attestedName says why a claim is in the list that it is in, since the predicate has only names.
func (c Claim) attestedName() string {
	name := c.testName()
	if outcome := c.Outcome(); outcome != Outcome(Proven) {
		name += " [" + string(outcome) + "]"
	}
	if c.Waived {
		name += " [waived]"
	}
	if c.Objects.Has(ObjectExcused) {
		name += " [objects excused]"
	}
	return name
}
