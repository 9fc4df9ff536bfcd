package notary

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

// certified is a key that lives for one report, with its certificate.
type certified struct {
	keys        sign.Keypair
	key         *ecdsa.PublicKey
	certificate *x509.Certificate
	subject     certificate.Summary
}

// GetCertificate gives sign.Bundle the certificate that the report already names.
func (c certified) GetCertificate(context.Context, sign.Keypair, *sign.CertificateProviderOptions) ([]byte, error) {
	return c.certificate.Raw, nil
}

func (s Services) writeKeyless(ctx context.Context, dir string, report *reports.Report, evidence reports.Files) error {
	token, err := s.token(ctx)
	if err != nil {
		return err
	}
	signer, err := s.certify(ctx, token)
	if err != nil {
		return fmt.Errorf("--fulcio-url gave no certificate: %w", err)
	}
	report.Signer.Identity, report.Signer.Issuer = signer.subject.SubjectAlternativeName, signer.subject.Issuer
	return reports.WriteWith(dir, report, evidence, signer.key, func(statement []byte) ([]byte, error) {
		return s.signKeyless(ctx, statement, signer)
	})
}

func (s Services) certify(ctx context.Context, token string) (c certified, err error) {
	if c.keys, err = sign.NewEphemeralKeypair(nil); err != nil {
		return c, err
	}
	fulcio := sign.NewFulcio(
		&sign.FulcioOptions{BaseURL: strings.TrimRight(s.FulcioURL, "/"), Timeout: timeout, Transport: retrying()})
	der, err := fulcio.GetCertificate(ctx, c.keys, &sign.CertificateProviderOptions{IDToken: token})
	if err != nil {
		return c, err
	}
	if c.certificate, err = x509.ParseCertificate(der); err != nil {
		return c, err
	}
	c.key, _ = c.certificate.PublicKey.(*ecdsa.PublicKey)
	if c.key == nil || !c.key.Equal(c.keys.GetPublicKey()) {
		return c, errors.New("its answer is for another key")
	}
	if c.subject, err = certificate.SummarizeCertificate(c.certificate); err != nil {
		return c, err
	}
	if c.subject.Issuer == "" {
		return c, errors.New("its answer names no OIDC issuer")
	}
	return c, nil
}

func (s Services) signKeyless(ctx context.Context, statement []byte, signer certified) ([]byte, error) {
	options := sign.BundleOptions{Context: ctx, CertificateProvider: signer}
	if s.RekorURL != "" {
		rekor := sign.NewRekor(&sign.RekorOptions{BaseURL: s.RekorURL, Timeout: timeout, Retries: retries})
		options.TransparencyLogs = []sign.Transparency{rekor}
	}
	signed, err := sign.Bundle(&sign.DSSEData{Data: statement, PayloadType: signing.PayloadType}, signer.keys, options)
	if err != nil {
		return nil, fmt.Errorf("--rekor-url did not record the signature: %w", err)
	}
	encoded, err := protojson.Marshal(signed)
	if err != nil {
		return nil, err
	}
	bundle, err := signing.Parse(encoded)
	if err != nil {
		return nil, err
	}
	if s.TimestampURL != "" {
		at, err := s.addTimestamp(ctx, bundle)
		if err != nil {
			return nil, err
		}
		if valid := signer.certificate; at.Before(valid.NotBefore) || at.After(valid.NotAfter) {
			return nil, fmt.Errorf("--timestamp-url says that it is %s, when the certificate is not valid; a clock is wrong",
				at.UTC().Format(time.RFC3339))
		}
	}
	return bundle.Encode()
}
