package check

import (
	"testing"

	"github.com/llamaqual/llamaqual/engine"
)

func TestASlipDoesNotClaimTheWholeAnswer(t *testing.T) {
	for got, want := range map[string]string{
		"fPKPQNV ABCDEF": "the reply departs from the expected text at character 1",
		" PKPQNV ABzzzz": "the reply departs from the expected text at character 10, and has 33% of that text",
	} {
		if s := Slip(&Exchange{Answer: " PKPQNV ABCDEF"}, engine.Reply{Text: got}); s.Detail != want {
			t.Errorf("got %q, want %q", s.Detail, want)
		}
	}
}
