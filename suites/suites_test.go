package suites

import (
	"testing"

	"github.com/haruspex/haruspex/framework/specs"
)

func TestClaims(t *testing.T) { specs.Run(t) }
