package run

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/catalog"
)

// Invocation is how the run was asked for.
type Invocation struct {
	// Command is the command line, and Configured the flags from --config.
	Command, Configured []string
	// Flags are those of the command.
	Flags *pflag.FlagSet
}

// notSetUp are the flags that choose the cluster or the claims, or say how to reach the one and report on the other.
// Any other flag, a suite's own too, is taken to change what is tested.
var notSetUp = strings.Fields(`allow allow-skips annotate cluster cluster-name cluster-report config context deliver
	focus images in-cluster k8s-version keep key kind-config kubeconfig network node-image out output parallel
	peer-context peer-kubeconfig profile pull-secret redact registry scenario seed shard skip timeout-scale under upstream
	waivers fulcio-url identity-token-file rekor-url signer timestamp-url pause-on-failure trace verbose`)

// setUp returns the flags that change what is tested.
func (i Invocation) setUp() (flags []string) {
	if i.Flags == nil {
		return nil
	}
	i.Flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || flag.Value.String() == flag.DefValue || slices.Contains(notSetUp, flag.Name) {
			return
		}
		for _, value := range FlagValues(flag) {
			flags = append(flags, "--"+flag.Name+"="+value)
		}
	})
	return flags
}

// FlagValues returns every value of a flag that may be repeated, and otherwise the one.
func FlagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// wholeProfile names the profile that was asked for, if claims are all of it.
// A binary that lacks the built-in claims has no whole profile.
func (i Invocation) wholeProfile(claims []*catalog.Claim) string {
	if i.Flags == nil || i.Flags.Lookup("profile") == nil {
		return ""
	}
	profile := i.Flags.Lookup("profile").Value.String()
	all, err := catalog.Selection{Profile: catalog.Profile(profile)}.Claims()
	if err != nil || !slices.Equal(all, claims) || !catalog.HasBuiltInClaims() {
		return ""
	}
	return profile
}
