package footprint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/internal/target/kind"
)

// Examine says what the cluster, or the user on it, lacks for the run. It sends only reads and dry runs.
func (r Run) Examine(ctx context.Context, provider target.Provider) doctor.Findings {
	if ours, isKind := provider.(*kind.Provider); isKind {
		return r.examineKind(ctx, ours)
	}
	findings, err := r.examineExisting(ctx, provider.(*existing.Provider))
	if err != nil {
		return doctor.Findings{{
			Check:  "cluster",
			Status: doctor.Missing,
			Detail: target.HideSecrets(provider, err).Error(),
			Fix:    "check that kubectl works with the same --kubeconfig and --context",
		}}
	}
	return findings
}

func (r Run) examineKind(ctx context.Context, provider *kind.Provider) doctor.Findings {
	if err := catalog.Preflight(ctx, r.Claims); err != nil {
		return cannotRun(err)
	}
	known, err := knownOfKind(provider)
	if err != nil {
		return cannotRun(err)
	}
	return r.examineClaims(ctx, known)
}

func (r Run) examineExisting(ctx context.Context, provider *existing.Provider) (doctor.Findings, error) {
	cluster, err := provider.ConnectReadOnly(ctx)
	if err != nil {
		return nil, err
	}
	if err := cluster.ConnectPeer(ctx, r.Needs()); err != nil {
		return doctor.Findings{{
			Check: "peer", Status: doctor.Missing, Detail: target.HideSecrets(provider, err).Error(),
			Fix: "check --peer-kubeconfig and --peer-context",
		}}, nil
	}
	described, environment := cluster.Describe(nil)
	terms := cluster.Terms
	findings := doctor.Findings{
		{Check: "cluster", Status: doctor.OK, Detail: fmt.Sprintf("%s, Kubernetes %s, as %s",
			described.Cluster, environment.Kubernetes, described.Identity)},
	}
	if peer := described.Peer; peer != nil {
		findings = append(findings, doctor.Finding{Check: "peer", Status: doctor.OK,
			Detail: fmt.Sprintf("%s, Kubernetes %s, as %s", peer.Cluster, peer.Kubernetes, peer.Identity)})
	}
	findings = append(findings, r.examineNodes(ctx, cluster)...)
	rights, err := r.examineRights(ctx, cluster.Access)
	findings = append(findings, rights...)
	if _, leftOut := r.Permissions(terms); len(leftOut) > 0 {
		findings = append(findings, doctor.Finding{
			Check: "terms", Status: doctor.Warning, Fix: "`haruspex run --dry-run` says what each takes",
			Detail: fmt.Sprintf("--allow and --namespace rule out %d of the %d claims", len(leftOut), len(r.Claims)),
		})
	}
	if terms.Namespace != "" && err == nil && cluster.CheckBase(ctx) == nil {
		findings = append(findings, examinePods(ctx, cluster))
	}
	if err != nil {
		return nil, err
	}
	t, err := knownOfExisting(ctx, cluster)
	if err == nil {
		return append(findings, r.examineClaims(ctx, t)...), nil
	}
	if findings.Err() == nil {
		return nil, err
	}
	return findings, nil // they say why already
}

func cannotRun(err error) doctor.Findings {
	return doctor.Findings{
		{Check: "claims", Status: doctor.Missing, Detail: err.Error(), Fix: "supply that, or change the flags"},
	}
}

// examineClaims has a finding for each reason to skip claims, apart from the user's terms and rights.
func (r Run) examineClaims(ctx context.Context, t knownCluster) (findings doctor.Findings) {
	f, err := r.forecast(ctx, t)
	if err != nil {
		return cannotRun(err)
	}
	var reasons []need.Missing
	skipped, open := map[need.Missing][]string{}, f.fault.open
	for i, o := range f.claims {
		open = append(open, o.open...)
		if o.missing == nil || o.withheld {
			continue
		}
		if skipped[*o.missing] == nil {
			reasons = append(reasons, *o.missing)
		}
		skipped[*o.missing] = append(skipped[*o.missing], r.Claims[i].ID)
	}
	for _, reason := range reasons {
		findings = append(findings, doctor.Finding{
			Check: "claims", Status: doctor.Warning, Fix: reason.Supply,
			Detail: reason.Finding + ", so the run skips " + strings.Join(skipped[reason], ", "),
		})
	}
	if len(open) > 0 {
		slices.Sort(open)
		findings = append(findings, doctor.Finding{
			Check: "claims", Status: doctor.Note,
			Detail: "only a run can check these needs, and it skips a claim that lacks one: " +
				strings.Join(slices.Compact(open), ", "),
		})
	}
	return findings
}

func (r Run) examineNodes(ctx context.Context, cluster *existing.Target) doctor.Findings {
	eligible, err := cluster.EligibleNodes()
	if cluster.Terms.HidesNodes {
		return doctor.Findings{{
			Check:  "nodes",
			Status: doctor.Note,
			Detail: err.Error() + ", so the report will not describe them",
		}}
	} else if err != nil {
		return doctor.Findings{{
			Check:  "nodes",
			Status: doctor.Missing,
			Detail: err.Error(),
			Fix:    "widen --node-selector, or add a --toleration",
		}}
	}
	described, _ := cluster.Describe(nil)
	findings := doctor.Findings{{
		Check:  "nodes",
		Status: doctor.OK,
		Detail: fmt.Sprintf("%d of %d are eligible", len(eligible), described.Foreign.Nodes),
	}}
	for _, node := range eligible {
		// The run reports a kernel version that cannot be read.
		missing, _ := need.UserNamespaces.Check(ctx, need.Cluster{Node: &node})
		if missing != nil && !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Fix == missing.Supply }) {
			findings = append(findings, doctor.Finding{
				Check:  "user namespaces",
				Status: doctor.Warning,
				Detail: missing.Finding,
				Fix:    missing.Supply,
			})
		}
	}
	return findings
}

// examineRights has a finding for each set of missing permissions, with the claims that it stops.
func (r Run) examineRights(ctx context.Context, access *existing.Access) (findings doctor.Findings, _ error) {
	stopped := map[string][]string{}
	note := func(on *existing.Access, who string, rights []need.Right) error {
		lacking, err := on.Lacks(ctx, rights...)
		if len(lacking) > 0 {
			stopped[on.Refusal(lacking)] = append(stopped[on.Refusal(lacking)], who)
		}
		return err
	}
	err := note(access, "every claim", slices.Concat(existing.BaseRights(access.Terms), rightsOf(r.faultNeeds())))
	for _, c := range r.Claims {
		for _, on := range access.ClustersOf(c.Needs) {
			if skip, _ := existing.Withheld(access.Terms, c.Needs); skip == nil && err == nil {
				err = note(on, c.ID, rightsOf(c.Needs))
			}
		}
	}
	for _, refusal := range slices.Sorted(maps.Keys(stopped)) {
		findings = append(findings, doctor.Finding{
			Check: "rights", Status: doctor.Missing, Fix: existing.GrantThem,
			Detail: refusal + ", which stops " + strings.Join(stopped[refusal], ", "),
		})
	}
	if len(findings) == 0 {
		findings = doctor.Findings{{Check: "rights", Status: doctor.OK, Detail: "this user has all that the claims take"}}
	}
	return findings, err
}

func examinePods(ctx context.Context, cluster *existing.Target) doctor.Finding {
	s := cluster.NewSession(0)
	if err := existing.TryAdmission(ctx, cluster.Client, s); err != nil {
		return doctor.Finding{Check: "pods", Status: doctor.Missing, Detail: err.Error(), Fix: "use another namespace"}
	}
	if refusal := cmp.Or(s.Existing.Admission.RefusesRoot, s.Existing.Admission.RefusesPrivilege); refusal != "" {
		return doctor.Finding{
			Check:  "pods",
			Status: doctor.Warning,
			Detail: "claims that take such pods will be skipped: " + refusal,
		}
	}
	return doctor.Finding{Check: "pods", Status: doctor.OK, Detail: "the namespace admits the probe"}
}
