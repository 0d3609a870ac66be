package replay

import (
	"slices"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

func TestTimeLeftIsNoFinerThanItsGuess(t *testing.T) {
	for guess, want := range map[time.Duration]string{
		0: ", at most 5m0s left", 10 * time.Second: ", about 1 min left", 61 * time.Second: ", about 2 min left", time.Hour: ", at most 5m0s left",
	} {
		if got := timeLeft(guess, func() time.Duration { return 5 * time.Minute }); got != want {
			t.Errorf("%s: got %q, want %q", guess, got, want)
		}
	}
}

func TestUnreachedCellsGetOneShortLine(t *testing.T) {
	run := &results.Run{Cells: []results.Cell{{Verdict: results.Pass}, {Verdict: results.Error, Pending: true}}}
	found, err := Triage(t.Context(), run, Options{})
	if err != nil || !slices.Equal(found.Warnings, []string{"the run ended before 1 of its 2 cells"}) {
		t.Errorf("%v: %+v", err, found)
	}
}
