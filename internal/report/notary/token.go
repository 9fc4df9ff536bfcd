package notary

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

const (
	// Audience is the one that Fulcio expects in a token.
	Audience = "sigstore"

	tokenVariable       = "SIGSTORE_ID_TOKEN"
	gitHubURLVariable   = "ACTIONS_ID_TOKEN_REQUEST_URL"
	gitHubTokenVariable = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
	maxTokenSize        = 64 << 10
)

// CheckToken refuses a keyless run that would have no token at its end. It sends nothing.
func (s Services) CheckToken() error {
	if !s.IsKeyless() || s.asksGitHub() {
		return nil
	}
	if _, err := expiryOf(strings.TrimSpace(s.TokenFile)); err == nil { // an error about the path would print it
		return errors.New("--identity-token-file takes the path of a file, and not the token; or set $" + tokenVariable)
	}
	if info, err := os.Stat(s.TokenFile); err == nil && !info.Mode().IsRegular() {
		return errors.New("--identity-token-file must be a regular file, since it is read again when the run ends")
	}
	_, err := s.storedToken()
	return err
}

// TokenDeadline is when the token expires, if it is one that nothing can renew.
func (s Services) TokenDeadline() (deadline time.Time, has bool) {
	if !s.IsKeyless() || s.TokenFile != "" {
		return time.Time{}, false
	}
	deadline, err := expiryOf(strings.TrimSpace(os.Getenv(tokenVariable)))
	return deadline, err == nil
}

func (s Services) asksGitHub() bool {
	return s.TokenFile == "" && os.Getenv(tokenVariable) == "" && os.Getenv(gitHubURLVariable) != ""
}

// token is called when a report is signed, and not before: a run can outlast many tokens.
func (s Services) token(ctx context.Context) (string, error) {
	if !s.asksGitHub() {
		return s.storedToken()
	}
	token, err := askGitHub(ctx)
	if err != nil {
		return "", fmt.Errorf("GitHub Actions gave no OIDC token: %w", err)
	}
	return token, nil
}

func (s Services) storedToken() (string, error) {
	source, token := "$"+tokenVariable, os.Getenv(tokenVariable)
	if s.TokenFile != "" {
		text, err := textfile.Read(s.TokenFile, maxTokenSize)
		if err != nil {
			return "", fmt.Errorf("--identity-token-file: %w", err)
		}
		source, token = "--identity-token-file", string(text)
	} else if token == "" {
		return "", errors.New("--fulcio-url needs an OIDC token: give a GitHub job the permission `id-token: write`, " +
			"set $" + tokenVariable + ", or give --identity-token-file")
	}
	token = strings.TrimSpace(token)
	expiry, err := expiryOf(token)
	if err != nil {
		return "", fmt.Errorf("%s does not hold an OIDC token: %w", source, err)
	}
	if time.Now().After(expiry) {
		return "", fmt.Errorf("the OIDC token in %s expired at %s", source, expiry.UTC().Format(time.RFC3339))
	}
	return token, nil
}

// expiryOf does not verify the token, which is Fulcio's job. Its errors quote none of it.
func expiryOf(token string) (time.Time, error) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || strings.ContainsAny(token, " \t\r\n\"'") {
		return time.Time{}, errors.New("it must be one JWT, with no quotes or spaces")
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry == 0 {
		return time.Time{}, errors.New("it is not a JWT with an expiry time")
	}
	return time.Unix(int64(claims.Expiry), 0), nil
}

func askGitHub(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv(gitHubURLVariable), nil)
	if err != nil {
		return "", err
	}
	query := request.URL.Query()
	query.Set("audience", Audience)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+os.Getenv(gitHubTokenVariable))
	response, err := (&http.Client{Timeout: timeout, Transport: retrying()}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("it answered %s", response.Status)
	}
	var answer struct {
		Token string `json:"value"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxTokenSize)).Decode(&answer)
	return answer.Token, err
}
