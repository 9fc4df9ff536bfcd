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
func (p *Plan) chooseController(chosen Controller) {
	var meant []Controller
	for _, in := range p.ingresses {
		meant = append(meant, p.controllerOf(in))
		if in.class != "" && in.class != p.Class() {
			in.doubts.anything = p.gap(StandIn, in.object, "class="+in.class,
				"it is served together with the Ingresses of class "+p.Class()+"; check each class by itself")
		}
	}
	first := slices.IndexFunc(Controllers, func(c Controller) bool { return slices.Contains(meant, c) })
	p.Controller = cmp.Or(chosen, Controllers[first])
}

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
		return Generic
	}
}
