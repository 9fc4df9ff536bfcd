// Package existing is the target for a cluster that Haruspex did not create. docs/your-cluster.md gives the rules.
package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/internal/timescale"
)

// answersWithin leaves time to log in through a credential plugin.
const answersWithin = 3 * time.Minute

// Provider is a target.Provider.
type Provider struct {
	options   target.Options
	terms     *session.Existing
	placement placement.Placement
	store     *images.Store
	// peer is nil unless the user has named a second cluster.
	peer *Provider
}

// NewProvider checks the user's flags and reads the kubeconfig. It sends nothing.
func NewProvider(options target.Options) (*Provider, error) {
	store, err := options.Store()
	if err != nil {
		return nil, err
	}
	p := &Provider{options: options, store: store}
	if p.placement, err = options.Placement(); err != nil {
		return nil, err
	}
	if err := refuseKindFlags(options); err != nil {
		return nil, err
	}
	if p.terms, err = loadTerms(options.Existing); err != nil {
		return nil, err
	}
	p.terms.Pulls = options.Registry != ""
	p.options.Existing.Context = p.terms.Context // a rerun must not follow a change of the current context
	if options.Existing.NamesPeer() {
		if p.peer, err = p.newPeer(); err != nil {
			return nil, err
		}
		p.options.Existing.PeerContext = p.peer.terms.Context
	}
	return p, nil
}

func refuseKindFlags(options target.Options) error {
	flags := options.ShapeFlags()
	if options.Kept != "" {
		flags = append(flags, "--cluster")
	}
	switch {
	case len(flags) > 0:
		return fmt.Errorf("%s is for a cluster that Haruspex creates, and cannot go with one of your own", flags[0])
	case options.Keep:
		return errors.New("--keep is for a cluster that Haruspex creates")
	case options.Upstream:
		return errors.New("--upstream is for a cluster that Haruspex creates: " +
			"Kubernetes' own specs keep to none of the limits of --allow")
	}
	return nil
}

func loadTerms(options target.ExistingOptions) (*session.Existing, error) {
	if options.InCluster && (options.Kubeconfig != "" || options.Context != "") {
		return nil, errors.New("--in-cluster takes neither --kubeconfig nor --context")
	}
	if info, err := os.Stat(options.Kubeconfig); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil, fmt.Errorf("the kubeconfig %s is a pipe, and each claim reads it again; name a file", options.Kubeconfig)
	}
	terms, err := options.Terms()
	if err != nil {
		return nil, err
	}
	if !options.InCluster {
		if terms.Kubeconfig, err = filepath.Abs(options.Kubeconfig); err != nil {
			return nil, err
		}
	}
	_, err = terms.Load()
	return terms, err
}

// name is what a report calls the cluster.
func (p *Provider) name() string {
	return cmp.Or(p.options.Existing.Name, p.terms.Context, "in-cluster")
}

// Requested names the cluster as the report does.
func (p *Provider) Requested() string { return "--context " + p.name() }

// Reader has the user's terms, so its clients are guarded.
func (p *Provider) Reader() (reader session.Session, exists bool) {
	return session.Session{Existing: p.terms}, true
}

var secretName = regexp.MustCompile(`(?i)token|secret|password|key`)

// AddSecrets adds each cluster's credentials, and the names of its API server, its proxy and the registry.
func (p *Provider) AddSecrets(r *redact.Redactor) {
	if p.peer != nil {
		defer p.peer.AddSecrets(r) // the cluster under test stays server-1
	}
	config, err := p.terms.Load()
	if err != nil {
		return // then there is no credential to leak
	}
	r.Secret(config.BearerToken, config.Password)
	if config.ExecProvider != nil {
		for _, variable := range config.ExecProvider.Env {
			if secretName.MatchString(variable.Name) {
				r.Secret(variable.Value)
			}
		}
	}
	if server, _, err := rest.DefaultServerUrlFor(config); err == nil {
		r.Name("server", server.Hostname())
		proxyOf := config.Proxy
		if proxyOf == nil {
			proxyOf = http.ProxyFromEnvironment
		}
		proxy, _ := proxyOf(&http.Request{URL: server}) // a request would report that
		r.Name("proxy", cmp.Or(proxy, &url.URL{}).Hostname())
	}
	for _, named := range []string{p.options.Registry, throwaway.Registry()} {
		if registry, err := url.Parse("//" + named); err == nil {
			r.Name("registry", registry.Hostname())
		}
	}
}

// ExamineHost asks only for room for the report.
func (*Provider) ExamineHost(_ context.Context, reportDir string) doctor.Findings {
	return doctor.Disk(doctor.RoomForReport(reportDir)...)
}

// Record says how to reach the cluster and its peer. It holds no credential.
func (p *Provider) Record(string) ledger.Record {
	record := ledger.Record{Existing: p.terms}
	if p.peer != nil {
		record.Peer = p.peer.terms
	}
	return record
}

// Get returns a *Target. It writes nothing to the cluster.
func (p *Provider) Get(
	ctx context.Context, _ string, display *progress.Display, _ *target.Timeline,
) (target.Target, error) {
	p.store.Display = display
	t, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// ConnectReadOnly is Get for a command that only looks. From then on, the guard allows only reads and dry runs.
func (p *Provider) ConnectReadOnly(ctx context.Context) (*Target, error) {
	p.terms.ReadOnly = true
	return p.connect(ctx)
}

func (p *Provider) connect(ctx context.Context) (*Target, error) {
	limit := timescale.Stretch(answersWithin)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	reader, _ := p.Reader()
	client, err := reader.Client()
	if err != nil {
		return nil, err
	}
	t := &Target{Access: &Access{Terms: p.terms, Client: client}, provider: p}
	if err := t.readFacts(ctx); err != nil {
		return nil, fmt.Errorf("the cluster %s cannot be used: %w", p.name(), cmp.Or(context.Cause(ctx), err))
	}
	return t, nil
}
