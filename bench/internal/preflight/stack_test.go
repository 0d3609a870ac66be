package preflight

import (
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

func TestAQuantThatWasYetToBeMadeIsNoChange(t *testing.T) {
	b := &target.Build{}
	b.Record.Stack.Models = map[string]string{"m/F16": "1", "m/Q8_0": "2", "m/Q4_0": "3"}
	changes := Changes(results.Stack{Models: map[string]string{"m/F16": "1", "m/Q8_0": "other"}}, b)
	if len(changes) != 1 || changes[0].Fact != "model m/Q8_0" {
		t.Error(changes)
	}
}
