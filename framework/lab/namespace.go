package lab

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/test/e2e/framework"
	psa "k8s.io/pod-security-admission/api"
)

// NewNamespace makes another namespace like the lab's own, with these labels too. They may set Pod Security levels.
func (l *Lab) NewNamespace(ctx context.Context, asked map[string]string) string {
	level := string(l.Framework.NamespacePodSecurityLevel)
	usual := labels.Set{psa.EnforceLevelLabel: level, psa.WarnLevelLabel: level, psa.AuditLevelLabel: level}
	// The framework's own CreateNamespace would overwrite the levels that were asked for.
	made, err := framework.TestContext.CreateTestingNS(ctx, l.Framework.BaseName, l.Client, labels.Merge(usual, asked))
	l.Framework.AddNamespacesToDelete(made)
	Check(err, "creating a namespace")
	l.session.Trail.AddNamespace(made.Name)
	for _, key := range []string{psa.EnforceLevelLabel, psa.WarnLevelLabel, psa.AuditLevelLabel} {
		if wanted, found := asked[key]; found && made.Labels[key] != wanted && isBinding(key, wanted) {
			Abandon("the new namespace did not get the label %s=%s; any level but restricted needs --allow intrusive",
				key, wanted)
		}
	}
	return made.Name
}

// isBinding is false for a label that only turns warnings off. A cluster that is not ours keeps its own.
func isBinding(key, level string) bool {
	return key == psa.EnforceLevelLabel || level != string(psa.LevelPrivileged)
}
