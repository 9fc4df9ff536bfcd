// Package claimid validates the claim ids in stored files.
package claimid

import "regexp"

// Looser than the catalogue's rule for a new claim. To tighten it would refuse files that users have stored.
var pattern = regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9-]+$`)

// Valid reports whether id has the form suite/name.
func Valid(id string) bool { return pattern.MatchString(id) }
