// Package timescale stretches deadlines for a slow host.
// The factor travels in the environment, to workers and into pods.
package timescale

import (
	"errors"
	"math"
	"os"
	"strconv"
	"time"
)

// Variable holds the factor.
const Variable = "HARUSPEX_TIMEOUT_SCALE"

// Parse reads a factor.
func Parse(text string) (float64, error) {
	factor, err := strconv.ParseFloat(text, 64)
	if inRange := factor >= 1 && factor <= 100; err != nil || !inRange {
		return 1, errors.New("it must be a number from 1 to 100")
	}
	return factor, nil
}

// Factor is 1 unless Variable has another.
func Factor() float64 {
	factor, _ := Parse(os.Getenv(Variable)) // the command line has refused a wrong one
	return factor
}

// Stretch returns how long to wait for something that a usual host does within limit.
func Stretch(limit time.Duration) time.Duration { return time.Duration(float64(limit) * Factor()) }

// Count is Stretch for a number of seconds or of tries.
func Count(usual int32) int32 { return int32(math.Ceil(float64(usual) * Factor())) }
