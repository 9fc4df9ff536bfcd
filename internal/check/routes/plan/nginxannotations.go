package plan

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const nginxPrefix = "nginx.ingress.kubernetes.io/"

var (
	number = regexp.MustCompile(`^\d{1,9}$`)
	// A dollar sign would start one of nginx's variables.
	absoluteURL = regexp.MustCompile(`^https?://[^$\s]+$`)
	plainPath   = regexp.MustCompile(`^/[\w./~:-]*$`)
	token       = regexp.MustCompile(`^[\w-]+$`)
	capture     = regexp.MustCompile(`\$(\d)`)
)

// nginxForms has the annotations that are compared, apart from switches, and the values for which they are.
var nginxForms = map[string]*regexp.Regexp{
	"rewrite-target":           regexp.MustCompile(`^(/|\$[1-9]|https?://)([^$?\s]|\$[1-9])*$`),
	"x-forwarded-prefix":       plainPath,
	"app-root":                 plainPath,
	"permanent-redirect":       absoluteURL,
	"permanent-redirect-code":  number,
	"temporal-redirect":        absoluteURL,
	"temporal-redirect-code":   number,
	"upstream-vhost":           regexp.MustCompile(`^[\w.:-]+$`),
	"backend-protocol":         regexp.MustCompile(`(?i)^(HTTP|GRPC)S?$`),
	"server-alias":             regexp.MustCompile(`^[a-z0-9.-]+( *, *[a-z0-9.-]+)*$`),
	"canary-weight":            number,
	"canary-weight-total":      number,
	"canary-by-header":         token,
	"canary-by-header-value":   regexp.MustCompile(`^\S(.*\S)?$`),
	"canary-by-header-pattern": regexp.MustCompile(`.`),
	"canary-by-cookie":         token,
}

var nginxSwitches = []string{"use-regex", "ssl-redirect", "force-ssl-redirect", "preserve-trailing-slash", "canary"}

// The controller applies only some of these to the default backend of all hosts.
var notOnCatchAll = anyOf(`rewrite`, `redirect`, `vhost`, `app-root`, `prefix`, `backend-protocol`)

type nginxAnnotations struct {
	// values has those that are compared, without their prefix. A switch is "true" or "false".
	values map[string]string
	// target is rewrite-target, whether it is compared or not.
	target  string
	headers map[string]string
}

func (p *Plan) readNginxAnnotations(in *ingress) nginxIngress {
	all := in.source.GetAnnotations()
	own := nginxAnnotations{values: map[string]string{}, target: all[nginxPrefix+"rewrite-target"]}
	in.doubts = in.doubts.and(p.noteAnnotations(in.source, func(key, value string) bool {
		name, isOwn := strings.CutPrefix(key, nginxPrefix)
		if len(in.spec.Rules) == 0 && notOnCatchAll.MatchString(name) {
			return false
		}
		return isOwn && own.take(name, strings.TrimSpace(value), p.configMaps)
	})...)
	p.usedConfigMaps[own.values["custom-headers"]] = true
	p.doubtBeyondPaths(in, own)
	if own.values["x-forwarded-prefix"] != "" {
		p.Headers = append(p.Headers, "X-Forwarded-Prefix")
	}
	if own.values["x-forwarded-prefix"] != "" || own.values["upstream-vhost"] != "" {
		p.noteRequestHeaders(in.object)
	}
	return nginxIngress{in, own}
}

// doubtBeyondPaths is for the annotations that are not compared, and reach beyond the Ingress's own paths.
func (p *Plan) doubtBeyondPaths(in *ingress, own nginxAnnotations) {
	valueOf := func(name string) string { return in.source.GetAnnotations()[nginxPrefix+name] }
	doubtOn := func(name string, hosts []string, pathStart string) {
		p.addDoubt(mayChange("annotation="+nginxPrefix+name, anything...).on(hosts, pathStart))
	}
	snippet := valueOf("server-snippet")
	for _, block := range locationBlock.FindAllStringSubmatch(snippet, -1) {
		doubtOn("server-snippet", in.hosts(), block[1])
	}
	if routesOutsideLocations(snippet) {
		doubtOn("server-snippet", in.hosts(), "")
	}
	if own.values["server-alias"] == "" {
		for _, alias := range strings.Fields(strings.ReplaceAll(valueOf("server-alias"), ",", " ")) {
			if strings.HasPrefix(alias, "~") || strings.HasSuffix(alias, "*") {
				alias = "" // it may match any host
			}
			doubtOn("server-alias", []string{alias}, "")
		}
	}
	if valueOf("from-to-www-redirect") != "" {
		for _, host := range in.hosts() {
			other, hasWWW := strings.CutPrefix(host, "www.")
			if !hasWWW {
				other = "www." + host
			}
			doubtOn("from-to-www-redirect", []string{other}, "")
		}
	}
}

// take reports whether an annotation is compared.
func (a *nginxAnnotations) take(name, value string, configMaps map[string]map[string]string) bool {
	switch {
	case slices.Contains(nginxSwitches, name):
		on, err := strconv.ParseBool(value)
		if err != nil {
			return false
		}
		value = strconv.FormatBool(on)
	case name == "custom-headers":
		data, isGiven := configMaps[value]
		if !isGiven || strings.Contains(strings.Join(slices.Collect(maps.Values(data)), ""), "$") {
			return false
		}
		a.headers = map[string]string{}
		for header, text := range data {
			a.headers[http.CanonicalHeaderKey(header)] = text
		}
	case nginxForms[name] == nil || !nginxForms[name].MatchString(value):
		return false
	case name == "canary-by-header-pattern":
		if _, err := regexp.Compile(value); err != nil {
			return false
		}
	}
	a.values[name] = value
	return true
}

func (a nginxAnnotations) isSet(name string) bool { return a.values[name] == "true" }

func (a nginxAnnotations) number(name string) int {
	value, _ := strconv.Atoi(a.values[name]) // 0 if it is absent
	return value
}

func (a nginxAnnotations) aliases() []string {
	return strings.Fields(strings.ReplaceAll(a.values["server-alias"], ",", " "))
}

func (a nginxAnnotations) rewrites(path string) bool { return a.target != "" && a.target != path }

func (a nginxAnnotations) needsRegex(path string) bool {
	return a.isSet("use-regex") || a.rewrites(path)
}

// actionAt has all but the backends and the redirect to HTTPS.
func (a nginxAnnotations) actionAt(path string, hasBackend bool) Action {
	action := Action{Annotations: map[string]string{}, keepsSlash: a.isSet("preserve-trailing-slash")}
	redirect := func(name string, usual, highest int) Action {
		if action.redirect = a.number(name + "-code"); action.redirect < 300 || action.redirect > highest {
			action.redirect = usual
		}
		action.Annotations[name], action.Annotations[name+"-code"] = a.values[name], strconv.Itoa(action.redirect)
		return action
	}
	if a.values["temporal-redirect"] != "" {
		return redirect("temporal-redirect", http.StatusFound, http.StatusTemporaryRedirect)
	}
	if a.values["permanent-redirect"] != "" {
		return redirect("permanent-redirect", http.StatusMovedPermanently, http.StatusPermanentRedirect)
	}

	var target string
	if a.rewrites(path) {
		target = capture.ReplaceAllString(a.values["rewrite-target"], "$${$1}") // to Go, $1a is one name
	}
	if strings.HasPrefix(target, "http") {
		action.redirect, action.Annotations["rewrite-target"] = http.StatusFound, target
		return action
	}
	if !hasBackend {
		return action
	}
	action.ResponseHeaders = a.headers
	action.Annotations["rewrite-target"], action.Annotations["upstream-vhost"] = target, a.values["upstream-vhost"]
	if target != "" {
		action.Annotations["x-forwarded-prefix"] = a.values["x-forwarded-prefix"]
	}
	maps.DeleteFunc(action.Annotations, func(_, value string) bool { return value == "" })
	return action
}
