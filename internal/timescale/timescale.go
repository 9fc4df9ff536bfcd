// Package timescale stretches deadlines for a slow host.
package timescale

import (
	"errors"
	"math"
	"os"
	"strconv"
	"time"
)

// Variable gives the factor to a process that has not called Set, such as one in a pod.
const Variable = "HARUSPEX_TIMEOUT_SCALE"

// Parse reads a factor.
func Parse(text string) (float64, error) {
	factor, err := strconv.ParseFloat(text, 64)
	if inRange := factor >= 1 && factor <= 100; err != nil || !inRange {
		return 1, errors.New("it must be a number from 1 to 100")
	}
	return factor, nil
}

var chosen float64

// Set fixes the factor. Call it before any goroutine reads it.
func Set(factor float64) { chosen = factor }

// Factor is 1 unless Set or Variable gives another.
func Factor() float64 {
	if chosen != 0 {
		return chosen
	}
	factor, _ := Parse(os.Getenv(Variable)) // the command line has refused a wrong one
	return factor
}

// Stretch returns how long to wait for something that a usual host does within limit.
func Stretch(limit time.Duration) time.Duration { return time.Duration(float64(limit) * Factor()) }

// Count is Stretch for a number of seconds or of tries.
func Count(usual int32) int32 { return int32(math.Ceil(float64(usual) * Factor())) }
