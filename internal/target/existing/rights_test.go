package existing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/reports"
)

func TestBadTermsAreRefused(t *testing.T) {
	for problem, options := range map[string]target.ExistingOptions{
		`--allow has "all"`:           {Allow: []string{"intrusive", "all"}},
		"not the name of a namespace": {Namespace: "../shop"},
		"must be NAMESPACE/NAME":      {PullSecret: "pull"},
		"a Secret in that namespace":  {Namespace: "team", PullSecret: "shop/pull"},
	} {
		NewWithT(t).Expect(options.Terms()).Error().To(MatchError(ContainSubstring(problem)))
	}
}

func TestEachWordOfAllowGivesOnlyItsOwnConsent(t *testing.T) {
	g := NewWithT(t)
	needs := []need.Need{{Name: "agent", Consent: need.Intrusive}, {Name: "fault", Consent: need.Disruptive}}
	type options = target.ExistingOptions
	withheld := func(given options) *reports.Skip {
		terms, err := given.Terms()
		g.Expect(err).To(Succeed())
		skip, _ := existing.Withheld(terms, needs)
		return skip
	}
	g.Expect(withheld(options{Allow: []string{"disruptive"}})).To(HaveField("Supply", "give --allow intrusive"))
	g.Expect(withheld(options{Allow: []string{"intrusive"}})).To(HaveField("Supply", "give --allow disruptive"))
	g.Expect(withheld(options{Allow: []string{"intrusive", "disruptive"}})).To(BeNil())
	needs = []need.Need{{OwnNamespaces: true}}
	g.Expect(withheld(options{Namespace: "team"})).To(HaveField("Supply", "leave out --namespace"))
}

func TestAClaimIsSkippedForTheRightsThatTheUserLacks(t *testing.T) {
	g, client := NewWithT(t), fake.NewClientset()
	admit(client, "selfsubjectaccessreviews", func(review *authorizationv1.SelfSubjectAccessReview) string {
		review.Status.Allowed = review.Spec.ResourceAttributes.Verb == "list"
		return ""
	})
	access := &existing.Access{Terms: &session.Existing{Namespace: "team"}, Client: client}
	for range 2 {
		skip, finding, err := access.Obstacle(t.Context(), []need.Need{{Rights: []need.Right{need.ToMake("jobs.batch")}}})
		g.Expect(skip, err).To(HaveField("Kind", reports.NotChecked))
		g.Expect(finding).To(Equal("this user may not create/delete jobs.batch in team"))
		g.Expect(client.Actions()).To(HaveLen(3), "each permission is asked about once")
	}
	g.Expect(access.CheckBase(t.Context())).To(MatchError(ContainSubstring("create/get pods/exec in team")))
}

func TestAQuestionThatFailsGrantsNothing(t *testing.T) {
	client := fake.NewClientset()
	admit(client, "selfsubjectaccessreviews", func(*authorizationv1.SelfSubjectAccessReview) string { return "no" })
	access := &existing.Access{Terms: &session.Existing{}, Client: client}
	NewWithT(t).Expect(access.CheckBase(t.Context())).To(MatchError(ContainSubstring("asking whether")))
}

func TestRolesHaveThePermissionsAndNoMore(t *testing.T) {
	g, terms := NewWithT(t), &session.Existing{Namespace: "team"}
	g.Expect(existing.Permissions(terms, existing.BaseRights(terms)...)).To(HaveEach(HaveField("Namespace", "team")))

	permissions := existing.Permissions(terms, need.To("get list", "pods"), need.To("list", "pods").In(need.Everywhere))
	role := func(kind, namespace, verb string) OmegaMatcher {
		rule := rbacv1.PolicyRule{
			Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: []string{},
		}
		return And(HaveField("Kind", kind), HaveField("Namespace", namespace), HaveField("Rules", ConsistOf(rule)))
	}
	g.Expect(existing.Roles("r", permissions, nil)).To(ConsistOf(
		role("ClusterRole", "", "list"), role("Role", "team", "get")))
	g.Expect(existing.Roles("r", permissions, []rbacv1.Subject{{Name: "auditor"}})).To(HaveExactElements(
		HaveField("Kind", "ClusterRole"), HaveField("RoleRef.Kind", "ClusterRole"),
		HaveField("Kind", "Role"), HaveField("RoleRef.Kind", "Role")))
}
