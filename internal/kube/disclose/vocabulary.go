package disclose

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

// commonWords hold messages together, so they show even if a variable has one as its value.
var commonWords = sets.New(strings.Fields(`
	a an and be denied error failed for forbidden in invalid is key must no not of or policy request required such
	the to value with`)...)

// errorWords are those of admission, CEL, Go's networking and container runtimes that the API's reference lacks.
var errorWords = strings.Fields(`
	hidden v1 k8s io podsecurity violates baseline restricted latest unrestricted non-default seccompprofile
	occurred unsupported duplicate exceeded lookup serviceaccount validatingadmissionpolicy mutatingadmissionpolicy
	disallowed prohibited approved blocked rejected insufficient unauthorized unexpected malformed illegal
	compilation compile compiled undeclared undefined overload overloads mismatch mismatched extraneous expecting
	syntax recognition viable composited evaluate resulted bounds division conversion convert converting dyn
	int int32 int64 uint bool float64 struct structs unmarshal marshal decoding decode parsing parse doc synced
	accessor restore unrecognized quantities rfc regex subdomain alphanumeric lowercase consist e g
	dial tcp eof refused reset deadline canceled unreachable tls handshake x509 stopped hung interrupted worker
	rpc desc oci runc crun containerd shim task sandbox init exec executable stat setgroups setuid setgid chown chdir
	rootfs idmap idmapped mount_attr_idmap mount_setattr sysfs procfs permitted mounting mountvolume setup starterror
	failedcreatepodsandbox failedmount failedattachvolume failedscheduling createcontainererror runcontainererror
	createcontainerconfigerror errimageneverpull errimagepull imagepullbackoff invalidimagename oomkilled unhealthy
	backoff back-off ended answers watching httproute referencegrant gatewayclass traefik provider providers
	pathprefix regularexpression asking listing reading making rewriting labelling died panicked installed
	did please cannot unable expired forbids refuses rejects requires violation violations violated mandatory
	untrusted unsigned unapproved signature team corporate compliance contact internal wrong bad timed panic
	mutate atomic arrays budget qualification nonexistent denies yours add-on CEL ERROR EOF OCI TLS RBAC YAML UID GID`)

// vocabulary has those, and every word and field name of the reference that the built-in types carry with them.
var vocabulary = sync.OnceValue(func() sets.Set[string] {
	words, seen := commonWords.Clone().Insert(errorWords...), sets.New[reflect.Type]()
	var read func(t reflect.Type)
	read = func(t reflect.Type) {
		switch kind := t.Kind(); {
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			read(t.Elem())
		case kind == reflect.Struct && !seen.Has(t):
			seen.Insert(t)
			for _, word := range wordPattern.FindAllString(referenceOf(t), -1) {
				words.Insert(word, strings.ToLower(word))
			}
			for member := range t.Fields() {
				read(member.Type)
			}
		}
	}
	for _, t := range scheme.Scheme.AllKnownTypes() {
		read(t)
	}
	return words
})

// isKubernetesWord minds no letter's case, unless all are capitals: that is how keys and tokens are often written.
func isKubernetesWord(word string) bool {
	if len(word) > 1 && word == strings.ToUpper(word) {
		return vocabulary().Has(word)
	}
	return slices.ContainsFunc([]string{"", "s", "ed", "ing"}, func(ending string) bool {
		return vocabulary().Has(strings.TrimSuffix(strings.ToLower(word), ending))
	})
}

func referenceOf(t reflect.Type) string {
	parts := []string{t.Name()}
	if documented, ok := reflect.New(t).Elem().Interface().(interface{ SwaggerDoc() map[string]string }); ok {
		for name, description := range documented.SwaggerDoc() {
			parts = append(parts, name, description)
		}
	}
	return strings.Join(parts, " ")
}
