package example

import (
	"os"
	"testing"

	"github.com/haruspex/haruspex/framework/gotest"
)

func TestMain(m *testing.M) {
	gotest.Init()
	os.Exit(m.Run())
}

func TestRootIsRemapped(t *testing.T) { gotest.Run(t, rootIsRemapped) }
