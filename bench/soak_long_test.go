//go:build linux && long

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

func TestLongTheLastOfThreeCopiesGoesWrong(t *testing.T) {
	const script = "#!/bin/sh\ncase \"$*\" in *ballast*) { mkdir \"$0.1\" || mkdir \"$0.2\"; } 2>&- && unset LD_PRELOAD;; *) unset LD_PRELOAD;; esac\nexec \"$@\"\n"
	for fault, want := range map[string]string{
		"noise sigma=0.0001":                  "corrupt: one copy of the model gives other log-probabilities than the other 2",
		"misread":                             "some of its memory is bad",
		"crash say=CUDA_error:_out_of_memory": "pass:  [only 2 of the 3 copies",
	} {
		wrapper, env := filepath.Join(t.TempDir(), "wrapper"), enginetest.Fault(t, fault)
		must(t, os.WriteFile(wrapper, []byte(script), 0o755))
		run, err := soaked(t, matrix.BuildSpec{Wrapper: []string{wrapper}, Env: matrix.Table{"LD_PRELOAD": env["LD_PRELOAD"], "FAULT": fault}},
			time.Second, func(s *matrix.Soak) { s.Loads["cpu"].Copies = 3 })
		must(t, err)
		c := run.Cells[0]
		if got := fmt.Sprintf("%s: %s %v", c.Verdict, results.Worst(c.Findings).Detail, c.Notes); !strings.Contains(got, want) {
			t.Errorf("%s: %s", fault, got)
		}
	}
}
