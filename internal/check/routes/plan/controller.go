package plan

import (
	"cmp"
	"slices"
	"strings"
)

// Controller is the one whose reading of an Ingress the plan follows.
type Controller string

// The controllers.
const (
	Nginx   Controller = "ingress-nginx"
	Traefik Controller = "traefik"
	// Generic follows the Ingress API and knows no annotation.
	Generic Controller = "generic"
)

// Controllers lists them all.
var Controllers = []Controller{Nginx, Traefik, Generic}

// Class is that of the first Ingress that has one.
func (p *Plan) Class() string {
	for _, in := range p.ingresses {
		if in.class != "" {
			return in.class
		}
	}
	return ""
}

// chooseController also notes the Ingresses that belong to another one.
func (p *Plan) chooseController() {
	var named []Controller
	for _, in := range p.ingresses {
		named = append(named, p.controllerOf(in))
		if in.class != "" && in.class != p.Class() {
			gap := p.gap(StandIn, in.object, "class="+in.class,
				"it is served together with the Ingresses of class "+p.Class()+"; check each class by itself")
			in.doubts = in.doubts.and(mayChange(gap, anything...))
		}
	}
	first := slices.IndexFunc(Controllers, func(c Controller) bool { return slices.Contains(named, c) })
	switch {
	case p.options.Controller != "":
		p.Controller = p.options.Controller
	case first >= 0:
		p.Controller = Controllers[first]
	default:
		p.Controller, p.isGuess = cmp.Or(p.options.Assumed, Generic), true
	}
}

// noteGuess is for hosts with TLS, where controllers differ most.
func (p *Plan) noteGuess() {
	for _, in := range p.ingresses {
		if p.isGuess && len(in.spec.TLS) > 0 {
			gap := p.gap(StandIn, in.object, "class="+cmp.Or(in.class, "none"),
				"its controller is not known, and only some redirect to HTTPS; name it with --ingress-controller")
			p.addDoubt(mayChange(gap, InRedirect, InHeaders).on(in.hosts(), ""))
		}
	}
}

// controllerOf returns "" if nothing says.
func (p *Plan) controllerOf(in *ingress) Controller {
	hasAnnotation := func(prefix string) bool {
		for key := range in.source.GetAnnotations() {
			if strings.HasPrefix(key, prefix) {
				return true
			}
		}
		return false
	}
	declared := p.controllers["IngressClass "+in.class]
	name := cmp.Or(declared, in.class)
	switch {
	case strings.Contains(name, "traefik"):
		return Traefik
	case strings.HasPrefix(declared, "nginx.org/"), hasAnnotation("nginx.org/"): // F5's controller is another one
		return Generic
	case strings.Contains(name, "nginx"):
		return Nginx
	case declared != "":
		return Generic
	case hasAnnotation(nginxPrefix):
		return Nginx
	case hasAnnotation(traefikPrefix):
		return Traefik
	default:
		return ""
	}
}
