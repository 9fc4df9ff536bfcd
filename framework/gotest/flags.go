package gotest

import (
	"flag"

	"k8s.io/klog/v2"
)

// Kubernetes' own e2e framework defines klog's flags when it is imported. envconf.NewFromFlags defines them again, and
// would panic. A flag cannot be removed from a set, so this replaces the set with one that has all the others.
func init() {
	var ofKlog flag.FlagSet
	klog.InitFlags(&ofKlog)
	others := flag.NewFlagSet(flag.CommandLine.Name(), flag.CommandLine.ErrorHandling())
	others.Usage = flag.CommandLine.Usage
	flag.VisitAll(func(f *flag.Flag) {
		if ofKlog.Lookup(f.Name) == nil {
			others.Var(f.Value, f.Name, f.Usage)
		}
	})
	flag.CommandLine = others
}
