package matrix

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestRestoreTakesSecretsFromTheEnvironment(t *testing.T) {
	const secret = "hunter2 ${NOT_A_VARIABLE}"
	t.Setenv("HF_TOKEN", secret)
	stored, _ := json.Marshal(Plan{Builds: []BuildSpec{{Name: "a", Env: Table{"HF_TOKEN": "hunter2", "GGML_X": "1"}}}}.Redacted())
	plan, missing, err := Restore(stored)
	if err != nil || missing != nil {
		t.Fatal(missing, err)
	}
	if env, err := environment(plan.Builds[0].Env); err != nil || env["HF_TOKEN"] != secret || env["GGML_X"] != "1" {
		t.Errorf("the engine would get %q (%v)", env, err)
	}
	if again, _ := json.Marshal(plan.Redacted()); string(again) != string(stored) {
		t.Errorf("it would be stored as another plan:\n%s\n%s", stored, again)
	}
}

func TestRestoreNamesWhatIsMissing(t *testing.T) {
	stored, _ := json.Marshal(Plan{Builds: []BuildSpec{{Name: "a", Env: Table{"UNSET_PASSWORD": "x"}, Args: []string{"--hf-token", "x"}}}}.Redacted())
	plan, missing, err := Restore(stored)
	if want := []MissingSecret{{"build a", "UNSET_PASSWORD"}, {"build a", ""}}; err != nil || !slices.Equal(missing, want) || len(plan.Builds[0].Env) > 0 {
		t.Errorf("got %v and %+v (%v)", missing, plan, err)
	}
	if _, _, err := Restore(nil); err == nil {
		t.Error("a run without a plan was restored")
	}
}
