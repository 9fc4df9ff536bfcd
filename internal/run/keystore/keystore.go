// Package keystore finds the key that signs a report.
package keystore

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/report/signing"
)

// Name is the base name of a key pair that Haruspex makes.
const Name = "haruspex"

// Key is a signing key.
type Key struct {
	Private *ecdsa.PrivateKey
	// PublicPath is where the public key is, if that is known.
	PublicPath string
	// Fresh is set when the key was made just now.
	Fresh bool
}

// Load reads the key that the user named.
func Load(ctx context.Context, path string) (Key, error) {
	private, err := signing.LoadPrivateKey(path, func() ([]byte, error) { return password(ctx) })
	if err != nil {
		return Key{}, fmt.Errorf("bad signing key: %w", err)
	}
	return Key{Private: private}, nil
}

// Paths returns the two files of the key pair in dir.
func Paths(dir string) (private, public string) {
	return filepath.Join(dir, Name+".key"), filepath.Join(dir, Name+".pub")
}

// Default returns the user's own key, making it the first time.
func Default(ctx context.Context) (Key, error) {
	dir, err := userdirs.Config()
	if err != nil {
		return Key{}, err
	}
	privatePath, publicPath := Paths(dir)
	private, err := signing.GenerateKeyPair(privatePath, publicPath)
	if !errors.Is(err, fs.ErrExist) {
		return Key{Private: private, PublicPath: publicPath, Fresh: true}, err
	}
	key, err := Load(ctx, privatePath)
	key.PublicPath = publicPath
	return key, err
}

// password follows cosign: the variable if it is set, or else a prompt on a terminal.
func password(ctx context.Context) ([]byte, error) {
	value, set := os.LookupEnv("COSIGN_PASSWORD")
	stdin := int(os.Stdin.Fd())
	if set || !term.IsTerminal(stdin) {
		return []byte(value), nil
	}
	fmt.Fprint(os.Stderr, "Password for the signing key: ")
	defer fmt.Fprintln(os.Stderr)
	state, err := term.GetState(stdin)
	if err != nil {
		return nil, err
	}
	var typed []byte
	read := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(stdin)
		read <- err
	}()
	select {
	case err := <-read:
		return typed, err
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), term.Restore(stdin, state))
	}
}
