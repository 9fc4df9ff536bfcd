package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// Inputs are sent by an ordinary user, or by that of --as. An administrator is whom policies most often exempt.

// ordinaryUser sends the inputs by default. It also names the role that lets any user send them.
const ordinaryUser = "haruspex-user"

// grantedVerbs are what it takes to send any object, including a Role, its binding and a ClusterTrustBundle.
var grantedVerbs = []string{"create", "patch", "delete", "escalate", "bind", "attest"}

func (c *Check) user() authenticationv1.UserInfo {
	return authenticationv1.UserInfo{Username: cmp.Or(c.As, ordinaryUser), Groups: c.AsGroups}
}

func (c *Check) validateUser() error {
	if c.As == "" && len(c.AsGroups) > 0 {
		return errors.New("--as-group needs --as")
	}
	for _, name := range append([]string{c.user().Username}, c.AsGroups...) {
		if strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("--as and --as-group: %q is not a name", name)
		}
	}
	return nil
}

// authorizeUser does not wait for its role to take effect, since the markers are sent as that user.
func (s *testCluster) authorizeUser(ctx context.Context) error {
	name, all := metav1.ObjectMeta{Name: ordinaryUser}, []string{"*"}
	role := &rbacv1.ClusterRole{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: grantedVerbs, APIGroups: all, Resources: all}},
	}
	roleBinding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: s.user.Username}},
	}
	for kind, typed := range map[string]runtime.Object{"ClusterRole": role, "ClusterRoleBinding": roleBinding} {
		object, err := toUnstructured(typed, rbacv1.SchemeGroupVersion.WithKind(kind))
		if err == nil {
			err = s.create(ctx, manifest.Object{Unstructured: object})
		}
		if err != nil {
			return fmt.Errorf("letting %s send the inputs: %w", s.user.Username, err)
		}
	}
	return nil
}

func isRBAC(object manifest.Object) bool { return object.GroupVersionKind().Group == rbacv1.GroupName }

var (
	userInfoUse = regexp.MustCompile(`\buserInfo\b`)
	// statedUserField is a part of userInfo that the flags set.
	statedUserField = regexp.MustCompile(`\buserInfo\s*\.\??(username|groups)\b`)
	authorizerUse   = regexp.MustCompile(`(^|[^\w"'./-])authorizer\b`)
	// checkedVerb has no submatch if the verb is computed.
	checkedVerb = regexp.MustCompile(`\.\s*check\(\s*(?:["']([\w*./-]+)["']\s*\))?`)
)

func (p *policy) readsAuthorizer() bool { return authorizerUse.MatchString(p.source) }

func (p *policy) readsUser() bool { return userInfoUse.MatchString(p.source) || p.readsAuthorizer() }

// checksGrantedVerb reports whether the check's own role could change what the authorizer tells the policy.
func (p *policy) checksGrantedVerb() bool {
	return slices.ContainsFunc(checkedVerb.FindAllStringSubmatch(p.source, -1), func(match []string) bool {
		return match[1] == "" || slices.Contains(grantedVerbs, match[1])
	})
}

// unstatedUser says what the policy reads about a request's user that neither the flags nor the files state, or "".
func (e *experiment) unstatedUser(p *policy, used *usage) string {
	hasRoleBinding := slices.ContainsFunc(e.prerequisites, func(object manifest.Object) bool {
		return isRBAC(object) && strings.HasSuffix(object.GetKind(), bindingSuffix)
	})
	switch {
	case !p.readsUser() || used.inRules == 0:
		return ""
	case userInfoUse.MatchString(statedUserField.ReplaceAllString(p.source, "")):
		return "reads more of request.userInfo than username and groups, which are all that --as and --as-group set"
	case p.readsAuthorizer() && p.checksGrantedVerb():
		return "may ask the authorizer about a verb that the check grants in order to send the inputs: " +
			strings.Join(grantedVerbs, ", ")
	case used.byOperator:
		return "reads who sends a request, and the account that creates the pods of a custom resource is not known"
	case used.byUser && e.flags.As == "":
		return "reads who sends a request, and was tried only with an ordinary user; name the user with --as"
	case p.readsAuthorizer() && !hasRoleBinding:
		return "asks the authorizer, and -f has no RoleBinding or ClusterRoleBinding"
	}
	return ""
}

// deniersThatReadUser returns the policies that denied a request, and might not have denied another user.
func (r *ruling) deniersThatReadUser() []*policy {
	return having(r.matched, func(p *policy) bool {
		return r.has(p, func(e effect) bool { return e == denied }) && p.readsUser()
	})
}

// gapOfStatusDenial is set if a status update, which a controller or a kubelet would send, may be denied for its user.
func (e *experiment) gapOfStatusDenial(r *ruling) *gap {
	deniers := namesOf(r.deniersThatReadUser())
	isOtherFault := func(one reaction) bool {
		if one.Effect == denied {
			return !slices.Contains(deniers, one.Policy.Name)
		}
		return !one.Effect.isObjection()
	}
	if len(deniers) == 0 || slices.ContainsFunc(r.reactions, isOtherFault) {
		return nil
	}
	return &gap{
		Reason: "is denied by " + check.SomeOf(deniers) +
			", which may let through the controller or kubelet that would send it",
		Excused: !slices.ContainsFunc(deniers, func(name string) bool { return !e.excusesPolicy(name) }),
	}
}
