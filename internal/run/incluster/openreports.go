package incluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const writesWithin = 30 * time.Second

// These types have the fields that are written.
// The project's own module would bring newer libraries than Kubernetes has.
type (
	outcome string

	openReport struct {
		metav1.TypeMeta
		metav1.ObjectMeta `json:"metadata"`
		Source            string          `json:"source"`
		Summary           map[outcome]int `json:"summary"`
		Results           []openResult    `json:"results,omitempty"`
	}

	openResult struct {
		Source     string            `json:"source"`
		Policy     string            `json:"policy"`
		Category   string            `json:"category,omitempty"`
		Timestamp  metav1.Timestamp  `json:"timestamp"`
		Result     outcome           `json:"result"`
		Scored     bool              `json:"scored"`
		Message    string            `json:"message"`
		Properties map[string]string `json:"properties,omitempty"`
	}
)

// ClusterReport is the name of the OpenReports object that a run's results go to. The zero value is none.
type ClusterReport string

// Right is what it takes to write it.
func (name ClusterReport) Right() need.Right {
	return need.Right{
		Verbs:     []string{"create", "patch"},
		Resource:  "clusterreports.openreports.io",
		Namespace: need.Everywhere,
		Name:      string(name),
	}
}

// Check finds out, before any claim runs, whether it can be written.
func (name ClusterReport) Check(ctx context.Context, cluster *session.Existing) error {
	return name.apply(ctx, cluster, name.of(&reports.Report{}), metav1.DryRunAll)
}

// Write replaces an earlier run's, even if ctx is cancelled: old results must not stand for this run's.
func (name ClusterReport) Write(ctx context.Context, cluster *session.Existing, report *reports.Report) error {
	return name.apply(context.WithoutCancel(ctx), cluster, name.of(report))
}

// apply goes round the guard. It is the one write outside the run's namespaces that the user asks for by name.
func (name ClusterReport) apply(
	ctx context.Context, cluster *session.Existing, object *openReport, dryRun ...string,
) error {
	if name == "" {
		return nil
	}
	config, err := cluster.Load()
	if err != nil {
		return err
	}
	config.Timeout = timescale.Stretch(writesWithin)
	client, err := kubernetes.NewForConfig(config)
	body, encodingErr := json.Marshal(object)
	if err := cmp.Or(err, encodingErr); err != nil {
		return err
	}
	request := client.Discovery().RESTClient().Patch(ktypes.ApplyPatchType).
		AbsPath("/apis", object.APIVersion, "clusterreports").Suffix(string(name)).
		Param("fieldManager", Name).Param("force", "true").Param("fieldValidation", metav1.FieldValidationStrict).Body(body)
	for _, stage := range dryRun {
		request.Param("dryRun", stage)
	}
	if err = request.Do(ctx).Error(); apierrors.IsNotFound(err) {
		return fmt.Errorf("--cluster-report: the cluster does not serve %s; install the CRDs of OpenReports",
			object.APIVersion)
	} else if err != nil {
		return fmt.Errorf("--cluster-report: %w", err)
	}
	return nil
}

func (name ClusterReport) of(report *reports.Report) *openReport {
	object := &openReport{
		TypeMeta: metav1.TypeMeta{APIVersion: "openreports.io/v1alpha1", Kind: "ClusterReport"},
		ObjectMeta: metav1.ObjectMeta{Name: string(name), Annotations: map[string]string{
			"haruspex.dev/result": string(report.Result), "haruspex.dev/headline": report.Headline(),
			"haruspex.dev/signer":  cmp.Or(report.Signer.Identity, report.Signer.Fingerprint),
			"haruspex.dev/caveats": plaintext.Line(strings.Join(report.Caveats(), " ")),
		}},
		Source: Name, Summary: map[outcome]int{"pass": 0, "fail": 0, "warn": 0, "error": 0, "skip": 0},
	}
	add := func(result openResult) {
		result.Source, result.Timestamp = Name, metav1.Timestamp{Seconds: report.FinishedAt.Unix()}
		result.Message = plaintext.Clean(result.Message)
		object.Results = append(object.Results, result)
		object.Summary[result.Result]++
	}
	for _, c := range report.Claims {
		properties := map[string]string{
			"verdict":   string(c.Verdict),
			"level":     string(c.Level),
			"fidelity":  string(c.Fidelity),
			"statement": c.Statement,
		}
		if c.Outcome().IsFinding() {
			properties["finding"] = string(c.Outcome())
		}
		if advice := c.Advice(); advice != "" {
			properties["remedy"] = advice
		}
		if len(c.Nodes) > 0 {
			properties["nodes"] = c.NodeTally()
		}
		add(openResult{
			Policy:     c.ID,
			Category:   path.Dir(c.ID),
			Result:     resultOf(report, c),
			Scored:     c.Level == reports.Required,
			Message:    c.Reason,
			Properties: properties,
		})
	}
	if report.Result != reports.Passed && object.Summary["fail"]+object.Summary["error"] == 0 {
		message := strings.Join(append(report.Caveats(), report.Headline()), " ")
		add(openResult{Policy: "run", Result: "error", Scored: true, Message: message})
	}
	return object
}

// resultOf passes only what held on the cluster itself, and fails or errs exactly when the run does.
func resultOf(report *reports.Report, c reports.Claim) outcome {
	switch effect := report.ResultOf(c); {
	case effect == reports.Failed:
		return "fail"
	case effect == reports.Incomplete:
		return "error"
	case c.Verdict == reports.Skipped:
		return "skip"
	case c.Outcome().IsGood() && c.Fidelity == reports.Real:
		return "pass"
	default:
		return "warn"
	}
}
