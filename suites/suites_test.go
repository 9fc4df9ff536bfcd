package suites

import (
	"testing"

	"github.com/haruspex/haruspex/internal/run/specs"
)

func TestClaims(t *testing.T) { specs.Run(t) }
