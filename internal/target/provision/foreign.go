package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// foreignAnswersWithin leaves time to log in through a credential plugin.
const foreignAnswersWithin = 3 * time.Minute

func (p *Plan) checkForeign() (err error) {
	options := p.options
	options.Images, options.Registry = "", ""
	if flags := options.Flags(); len(flags) > 0 || options.Kept != "" {
		return fmt.Errorf("%s is for a cluster that Haruspex creates, and cannot go with one of your own",
			append(flags, "--cluster")[0])
	}
	if p.Foreign, err = options.Foreign.Check(); err != nil {
		return err
	}
	p.Foreign.Pulls = p.options.Registry != ""
	return p.checkImageOptions()
}

// ForeignName is what a report calls the cluster.
func (p *Plan) ForeignName() string {
	return cmp.Or(p.options.Foreign.Name, p.Foreign.Context, "in-cluster")
}

// TellSecrets has the redactor know the kubeconfig's credentials, and the names of the servers on the way.
func (p *Plan) TellSecrets(r *redact.Redactor) {
	if p.Foreign == nil {
		return
	}
	config, err := p.Foreign.Load()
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
	if registry, err := url.Parse("//" + p.options.Registry); err == nil {
		r.Name("registry", registry.Hostname())
	}
}

// HideSecrets returns err with the kubeconfig's credentials out of its text.
func (p *Plan) HideSecrets(err error) error {
	var r redact.Redactor
	p.TellSecrets(&r)
	if err == nil || r.Credentials(err.Error()) == err.Error() {
		return err
	}
	failure, _ := errors.AsType[*exit.Error](exit.With(exit.Incomplete, err))
	return exit.With(failure.Status, errors.New(r.Credentials(err.Error())))
}

var secretName = regexp.MustCompile(`(?i)token|secret|password|key`)

// Reach makes first contact with a foreign cluster. It writes nothing there.
func (p *Plan) Reach(ctx context.Context) (*Site, error) {
	limit := timescale.Stretch(foreignAnswersWithin)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	client, err := session.Session{Foreign: p.Foreign}.Client()
	if err != nil {
		return nil, err
	}
	site := &Site{Access: &foreign.Access{Terms: p.Foreign, Client: client}, store: p.store, placement: p.placement}
	site.Target = reports.Target{
		Cluster: p.ForeignName(),
		Foreign: &reports.Foreign{Namespace: p.Foreign.Namespace, Allow: p.options.Foreign.Allow},
	}
	if err := site.describe(ctx, client); err != nil {
		return nil, fmt.Errorf("the cluster %s cannot be used: %w", p.ForeignName(), cmp.Or(context.Cause(ctx), err))
	}
	eligible, _ := site.EligibleNodes() // Prepare reports that there is none
	site.Target.Foreign.Nodes, site.Target.Foreign.EligibleNodes = len(site.nodes), len(eligible)
	return site, nil
}

func (s *Site) foreignSession(seed int64) session.Session {
	run := session.Session{
		RunID:     session.NewID(),
		Foreign:   s.Access.Terms,
		Seed:      seed,
		Placement: s.placement,
		Images:    map[string]string{},
	}
	run.ProbeImage = s.store.PublishedName(images.ProbeImage)
	run.SecondProbeImage = images.SecondTag(run.ProbeImage)
	for name, image := range addons.All.Images() {
		run.Images[name] = s.store.PublishedName(image)
	}
	return run
}

// Prepare readies a foreign cluster for claims with these needs, and tells run what it found.
func (s *Site) Prepare(ctx context.Context, needs []need.Need, run *session.Session) error {
	if s.Access == nil || run.Foreign.ReadOnly {
		return nil
	}
	if err := s.Access.CheckBase(ctx); err != nil {
		return err
	}
	eligible, err := s.EligibleNodes()
	if err != nil && !run.Foreign.HidesNodes {
		return err
	}
	// A pod that finds no node could make an autoscaler add one.
	isSecondNode := func(n need.Need) bool { return n.Name == need.SecondNode.Name }
	wantsPeer := len(eligible) != 1 && slices.ContainsFunc(needs, isSecondNode)
	return s.store.Display.Step("start a probe on "+s.Target.Cluster, func(*progress.Task) error {
		digest, err := foreign.Scout(ctx, run, wantsPeer)
		if image := (reports.Image{Name: run.ProbeImage, Source: reports.Local, Digest: digest}); digest != "" {
			if run.Foreign.Pulls {
				image.Source = reports.Pulled
			}
			s.noteImage(image)
		}
		return disclose.NewFilter(nil).Error(err) // a refusal may quote what admission put into the probe
	})
}

// EligibleNodes returns those that can take the run's pods.
func (s *Site) EligibleNodes() ([]corev1.Node, error) {
	if s.Access != nil && s.Access.Terms.HidesNodes {
		return nil, errors.New("this user may not list the nodes")
	}
	return s.placement.Eligible(s.nodes)
}
