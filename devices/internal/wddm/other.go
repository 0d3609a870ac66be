//go:build !windows

package wddm

import (
	"context"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Cards is absent outside Windows.
func Cards(context.Context) ([]card.Card, error) { return nil, card.Absent("needs Windows") }

// Watch reports nothing outside Windows.
func Watch(context.Context, card.Card, card.Report) {}
