package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
	"github.com/haruspex/haruspex/reports/sigstore"
)

// trustOptions say whose signatures count, for every command that verifies reports.
type trustOptions struct {
	keys, identities []string
	issuer, root     string
	requireTime      bool
}

func trustFlags(cmd *cobra.Command) *trustOptions {
	o, flags := &trustOptions{}, cmd.Flags()
	flags.StringArrayVar(&o.keys, "key", nil,
		"trust the public key in this `file`, which you got from the signer; may be repeated")
	flags.StringArrayVar(&o.identities, "certificate-identity", nil,
		"trust keyless signatures of exactly this `identity`, such as a workflow's URL; may be repeated")
	flags.Var(nonEmpty{&o.issuer}, "certificate-oidc-issuer", "the `URL` of the OIDC issuer of those identities")
	flags.Var(nonEmpty{&o.root}, "trusted-root",
		"check certificates and time stamps against the Sigstore trusted root in this `file`")
	flags.BoolVar(&o.requireTime, "require-timestamp", false,
		"refuse a report unless a service in --trusted-root vouches for its time")
	return o
}

func (o *trustOptions) isGiven() bool {
	return len(o.keys) > 0 || len(o.identities) > 0 || o.issuer != "" || o.root != "" || o.requireTime
}

func (o *trustOptions) check() error {
	keyless := len(o.identities) > 0
	switch {
	case slices.Contains(o.identities, ""):
		return errors.New("--certificate-identity is empty")
	case keyless != (o.issuer != ""):
		return errors.New("--certificate-identity and --certificate-oidc-issuer go together; give both")
	case keyless && o.root == "":
		return errors.New("--certificate-identity needs --trusted-root, since nothing is fetched")
	case !keyless && len(o.keys) == 0:
		return errors.New("--key is required, or --certificate-identity for a keyless report: " +
			"the signer.pub in a report shows nothing, since whoever changed the report could replace it")
	case o.requireTime && o.root == "":
		return errors.New("--require-timestamp needs --trusted-root")
	}
	return nil
}

func (o *trustOptions) load() (reports.Trust, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	trust := sigstore.Trust{RequireTime: o.requireTime}
	for _, path := range o.keys {
		key, err := signing.LoadPublicKey(path)
		if err != nil {
			return nil, fmt.Errorf("bad public key: %w", err)
		}
		trust.Keys = append(trust.Keys, key)
	}
	for _, name := range o.identities {
		trust.Identities = append(trust.Identities, sigstore.Identity{Name: name, Issuer: o.issuer})
	}
	if o.root != "" {
		var err error
		if trust.Root, err = sigstore.LoadRoot(o.root); err != nil {
			return nil, fmt.Errorf("--trusted-root: %w", err)
		}
	}
	return trust, nil
}

// verify checks the one report in dir.
func (o *trustOptions) verify(dir string) (*reports.Verified, error) {
	trust, err := o.load()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the report's folder", dir)
	}
	verified, err := reports.VerifyWith(dir, trust, catalog.JudgeAgain)
	if err != nil {
		return nil, notGenuine(dir, err)
	}
	return verified, nil
}

func notGenuine(dir string, cause error) error {
	return exit.With(exit.NotGenuine,
		fmt.Errorf("%s is not a genuine report:\n  %s", dir, strings.ReplaceAll(cause.Error(), "\n", "\n  ")))
}
