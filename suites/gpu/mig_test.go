package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestMIGSliceHolds(t *testing.T) { doctorEachDevice(claimtest.Recorded(t, migSliceHolds)) }
