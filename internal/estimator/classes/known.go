package classes

import (
	"context"
	"slices"
)

type knownKey struct{}

// WithKnown tells the fits of a cross-validation the classes of y, of which each fit may see only some.
func WithKnown(ctx context.Context, y []int) context.Context {
	return context.WithValue(ctx, knownKey{}, slices.Concat(Known(ctx), Encode(y).Labels))
}

// Known returns the labels that [WithKnown] recorded, in no order.
func Known(ctx context.Context) []int {
	labels, _ := ctx.Value(knownKey{}).([]int)
	return labels
}
