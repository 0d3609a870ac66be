package check

import (
	"testing"

	"github.com/llamaqual/llamaqual/engine"
)

func TestOtherFavouritesShowWhereTheReferenceHasNone(t *testing.T) {
	var flat, peaked engine.Step
	for i := range 10 {
		flat.Top = append(flat.Top, engine.Odds{Token: i, LogProb: -7 - float64(i)/100})
		peaked.Top = append(peaked.Top, engine.Odds{Token: 100 + i, LogProb: -2 - float64(i)/4})
	}
	if far, none := *Distance(peaked, flat), *Distance(flat, flat); far < 5 || none != 0 {
		t.Errorf("got %g, and %g from itself", far, none)
	}
}
