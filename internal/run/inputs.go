package run

import (
	"cmp"
	"context"
	"fmt"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/internal/run/waiverfile"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/reports"
)

// inputs are the files that a run reads before it starts.
type inputs struct {
	waivers []reports.Waiver
	key     keystore.Key
}

// readInputs also checks the report's folder. It leaves the key empty unless --key names one.
func (o Options) readInputs(ctx context.Context) (in inputs, err error) {
	if o.Waivers != "" {
		if in.waivers, err = waiverfile.Load(o.Waivers); err != nil {
			return in, fmt.Errorf("--waivers: %w", err)
		}
	}
	if o.Key != "" {
		if in.key, err = keystore.Load(ctx, o.Key); err != nil {
			return in, err
		}
	}
	if err := o.Services.CheckToken(); err != nil {
		return in, err
	}
	if err := o.checkTrace(); err != nil {
		return in, err
	}
	return in, checkFolder(o.Out, o.usesDefaultKey())
}

// CheckFiles refuses the waivers, the key, the token and the folder that Start would refuse. It writes nothing.
func (o Options) CheckFiles(ctx context.Context) error {
	o.Out = cmp.Or(o.Out, defaultFolder(session.NewID()))
	if _, err := o.readInputs(ctx); err != nil || !o.usesDefaultKey() {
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
func (o Options) ExamineHost(ctx context.Context, provider target.Provider) doctor.Findings {
	return provider.ExamineHost(ctx, cmp.Or(o.Out, reportsFolder()))
}
