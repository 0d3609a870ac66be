package tool

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/testkit"
)

func TestAStuckToolWithAChildIsLeft(t *testing.T) {
	// The child holds the pipe open until it is closed under it.
	stuck := Tool(testkit.StandIn(t, "stuck", "(while echo line; do sleep 0.05; done) & wait"))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := stuck.Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	var lines []string
	stuck.Stream(ctx, func(line string) { lines = append(lines, line); cancel() })
	testkit.Equal(t, lines, []string{"line"})
}

func TestAFailureIsToldInTheToolsWordsWithoutEscapes(t *testing.T) {
	_, err := Tool(testkit.StandIn(t, "broken", `printf 'hello\nIt has failed\033[2J\nbye\n' >&2; exit 9`)).Run(t.Context())
	testkit.Equal(t, err.Error(), "exit status 9: It has failed [2J")
}
