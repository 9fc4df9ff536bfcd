package runner

import (
	"context"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/report/keystore"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/target/provision"
)

// CheckFiles refuses the waivers, the key and the folder that New would refuse. It writes nothing.
func (o Options) CheckFiles(ctx context.Context) error {
	r := &Runner{Options: o, id: session.NewID()}
	if err := r.readFiles(ctx); err != nil || o.Key != "" {
		return err
	}
	dir, err := userdirs.Config()
	if err != nil {
		return err
	}
	if own, _ := keystore.Paths(dir); host.Exists(own) { // otherwise the run makes it
		_, err = keystore.Load(ctx, own)
	}
	return err
}

// ExamineHost says what this host lacks for the run.
func (o Options) ExamineHost(ctx context.Context, plan *provision.Plan) doctor.Findings {
	out := o.Out
	if out == "" {
		out = reportsFolder()
	}
	findings := plan.Examine(ctx, out)
	if o.Upstream && findings.Err() == nil {
		findings = append(findings, plan.ExamineUpstream(ctx)...)
	}
	return findings
}
