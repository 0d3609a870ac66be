package main

import (
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/bench"
)

func TestALogIsNeverSilentForLong(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	d := newDisplay(&log, false)
	d.show(bench.Event{Doing: "probing nightly"})
	began := d.since
	for seconds := range 70 {
		d.keepTime(began.Add(time.Duration(seconds)*time.Second + time.Millisecond))
	}
	d.close()
	const why = ": a driver can take minutes to compile its kernels the first time\n"
	if want := "probing nightly\nprobing nightly (for 30s)" + why + "probing nightly (for 1m0s)" + why; log.String() != want {
		t.Errorf("got %q", log.String())
	}
}
