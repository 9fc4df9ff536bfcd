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
		return nil, fmt.Errorf("the signed payload is no in-toto statement: %w", err)
	}
	if statement.GetPredicateType() != PredicateType {
		return nil, fmt.Errorf("the signed statement is a %q, not a test result", statement.GetPredicateType())
	}
	return &statement, statement.Validate()
}

// predicateOf maps four verdicts onto a predicate that has three lists and no
// word for "incomplete". Only a run whose every claim is proven is PASSED.
func predicateOf(report *Report, reportJSON []byte) (*structpb.Struct, error) {
	result := &testresult.TestResult{Configuration: []*intoto.ResourceDescriptor{describe(ReportFile, reportJSON)}}
	for _, claim := range report.Claims {
		name := claim.testName()
		switch {
		case claim.Verdict == Proven:
			result.PassedTests = append(result.PassedTests, name)
		case report.ResultOf(claim) == Failed:
			result.FailedTests = append(result.FailedTests, name)
		default:
			result.WarnedTests = append(result.WarnedTests, name)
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
