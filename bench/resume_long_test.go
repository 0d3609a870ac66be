//go:build linux && long

package bench

import (
	"math"
	"testing"
)

func TestLongARunCutOffAtEveryRecordResumes(t *testing.T) {
	cutsTried = math.MaxInt
	TestARunCutOffAtAnyRecordResumesToTheSameVerdicts(t)
}
