package valid

import (
	"fmt"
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
