//go:build real

package main

import (
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

func TestRealModelScoresWhatLooksLikeProse(t *testing.T) {
	t.Parallel()
	const question, start = "Why do tides happen?", "Tides are caused by the pull of the moon on the sea."
	outputs := writeFile(t, "outputs.jsonl",
		record("sound", question, start+" Most coasts see two high tides a day, and the sun makes them a little stronger or weaker.")+
			record("nonsense", question, start+" Ladder opinion swallows my beneath, kettle voted whose purple grammar upon. "+
				"Sandals forgive their invoice, although biscuit lately squinted seven."))
	wantText(t, llamaqual(t, 0, "check", outputs).stdout, "nonsense: pass")
	o := llamaqual(t, 1, "check", outputs, "-m", enginetest.TrainedModel(t), "--build", enginetest.Build(t, "b9222"))
	wantText(t, o.stdout, "sound: pass (", "nonsense: corrupt", "unlikely-text, from character 53")
}
