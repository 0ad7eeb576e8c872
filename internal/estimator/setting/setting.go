// Package setting checks the fields of estimators.
package setting

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
)

// Count checks a field whose zero selects the default.
func Count(field string, value int) error {
	if value < 0 {
		return &data.SettingError{Field: field, Value: value, Want: "positive, or zero for the default"}
	}
	return nil
}

// NotNegative checks a field, unless it is nil.
func NotNegative[T int | float64](field string, value *T) error {
	if value != nil && !(*value >= 0 && float64(*value) <= math.MaxFloat64) {
		return &data.SettingError{Field: field, Value: *value, Want: "finite and not negative"}
	}
	return nil
}

// Fraction checks that a field is from 0 to 1, unless it is nil.
func Fraction(field string, value *float64) error {
	if value == nil {
		return nil
	}
	return Within(field, *value, 0, 1)
}

// Within checks that a field is from least to most.
func Within[T int | float64](field string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return &data.SettingError{Field: field, Value: value, Want: fmt.Sprintf("from %v to %v", least, most)}
}

// OneOf checks a field that names a choice. Empty selects the default.
func OneOf[T ~string](field string, value T, choices ...T) error {
	if value != "" && !slices.Contains(choices, value) {
		return &data.SettingError{Field: field, Value: fmt.Sprintf("%q", value), Want: fmt.Sprintf("one of %q", choices)}
	}
	return nil
}

// Clone copies an optional field, so that a model shares nothing with its caller.
func Clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Or returns a copy of an optional field, or else of its default.
func Or[T any](p *T, byDefault T) *T {
	if p == nil {
		return &byDefault
	}
	return new(*p)
}
