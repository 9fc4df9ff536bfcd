// Package notary has outside services vouch for a report's signature: who made it, and when.
// It has no default service, so it contacts only those that the user names.
package notary

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/sigstore/sigstore-go/pkg/sign"
	_ "golang.org/x/crypto/x509roots/fallback" // the image of a Job has this program alone, and no certificates

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

// Each service gets this time in all, and these further tries.
const (
	timeout = 30 * time.Second
	retries = 2
)

// Services are the URLs that the user named. The zero value names none.
type Services struct {
	TimestampURL, FulcioURL, RekorURL string
	// TokenFile has the OIDC token for Fulcio. Without it, the CI provides one.
	TokenFile string
}

// IsKeyless reports whether a certificate takes the place of a key.
func (s Services) IsKeyless() bool { return s.FulcioURL != "" }

// Check refuses flags that are wrong, or do not go together.
func (s Services) Check() error {
	for _, service := range []struct{ flag, url string }{
		{"--timestamp-url", s.TimestampURL}, {"--fulcio-url", s.FulcioURL}, {"--rekor-url", s.RekorURL},
	} {
		if service.url != "" && !isHTTP(service.url) {
			return fmt.Errorf("%s must be a URL that starts with https:// or http://", service.flag)
		}
	}
	switch {
	case s.IsKeyless() && s.TimestampURL == "" && s.RekorURL == "":
		return errors.New("--fulcio-url needs --timestamp-url or --rekor-url: " +
			"its certificate lasts minutes, so a verifier must know when it was used")
	case !s.IsKeyless() && s.RekorURL != "":
		return errors.New("--rekor-url is for keyless signing, which needs --fulcio-url")
	case !s.IsKeyless() && s.TokenFile != "":
		return errors.New("--identity-token-file is for keyless signing, which needs --fulcio-url")
	}
	return nil
}

func isHTTP(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Hostname() != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
}

// Write is reports.Write with the services, of which there must be one. A keyless signature does not use key.
// If a service fails, nothing is written.
func (s Services) Write(
	ctx context.Context, dir string, report *reports.Report, evidence reports.Files, key *ecdsa.PrivateKey,
) (err error) {
	defer func() {
		// Sigstore's clients trust a service to fill in its answer. An odd one must not cost the run's results.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a service's answer could not be read: %v", cause)
		}
	}()
	report.Signer.Timestamped, report.Signer.Logged = s.TimestampURL != "", s.RekorURL != ""
	if s.IsKeyless() {
		return s.writeKeyless(ctx, dir, report, evidence)
	}
	return reports.WriteWith(dir, report, evidence, &key.PublicKey, func(statement []byte) ([]byte, error) {
		bundle, err := signing.Sign(statement, key)
		if err != nil {
			return nil, err
		}
		if _, err := s.addTimestamp(ctx, bundle); err != nil {
			return nil, err
		}
		return bundle.Encode()
	})
}

// addTimestamp returns the time in the stamp.
func (s Services) addTimestamp(ctx context.Context, bundle *signing.Bundle) (at time.Time, err error) {
	authority := sign.NewTimestampAuthority(
		&sign.TimestampAuthorityOptions{URL: s.TimestampURL, Timeout: timeout, Transport: retrying()})
	bundle.Timestamp, err = authority.GetTimestamp(ctx, bundle.Signature)
	if err == nil {
		at, err = bundle.StampedAt()
	}
	if err != nil {
		return at, fmt.Errorf("--timestamp-url gave no time stamp: %w", err)
	}
	return at, nil
}

// retrying also tries a failed connection again, which sigstore-go's own retries do not.
func retrying() http.RoundTripper {
	client := retryablehttp.NewClient()
	client.RetryMax, client.Logger, client.ErrorHandler = retries, nil, retryablehttp.PassthroughErrorHandler
	return &retryablehttp.RoundTripper{Client: client}
}
