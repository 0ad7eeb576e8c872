// Package cell reads one cell of text as a missing value, a number or a time.
package cell

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// markers are pandas' defaults, and those of the UCI repository and of database dumps.
var markers = []string{
	"", "NA", "?", "NaN", "nan", "N/A", "n/a", "NULL", "null", "None", "#N/A", "<NA>", "Null", "NAN", "NaT", `\N`,
	"-NaN", "-nan", "#NA", "#N/A N/A", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
}

const longestMarker = 8

// IsMissing reports whether text is a usual marker of a missing value. Case matters, since "none" and "Na" are
// ordinary categories.
func IsMissing(text string) bool { return len(text) <= longestMarker && slices.Contains(markers, text) }

// IsMissingValue is [IsMissing] among numbers or times, where case does not matter.
func IsMissingValue(text string) bool {
	if len(text) > longestMarker {
		return false
	}
	for _, marker := range markers {
		if len(marker) == len(text) && (text == "" || marker[0]|0x20 == text[0]|0x20) && strings.EqualFold(marker, text) {
			return true
		}
	}
	return false
}

// IsInfinity reports whether text is inf or infinity, in any case and with any sign.
func IsInfinity(text string) bool {
	text = strings.TrimLeft(text, "+-")
	return strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity")
}

// IsChosen reports whether a number is among the markers that were chosen for its column, such as -999.
func IsChosen(v float64, chosen []string) bool {
	return slices.ContainsFunc(chosen, func(marker string) bool {
		number, f := ParseNumber(marker)
		return f != Word && number == v
	})
}

// Parse reads one cell of a Number, Boolean or Time field, with no other cells to go by. A missing value is NaN.
func Parse(text string, f *schema.Field) (float64, error) {
	if text = strings.TrimSpace(text); IsMissingValue(text) || slices.Contains(f.Missing, text) {
		return math.NaN(), nil
	}
	var v float64
	var err error
	if f.Kind == schema.Time {
		v, err = parseTime(text, Order(f.Format))
	} else if v, err = parseAlone(text); err == nil && IsChosen(v, f.Missing) {
		v = math.NaN()
	} else if f.Kind == schema.Boolean && (err != nil || v != 0 && v != 1) {
		err = errors.New("is not true or false")
	}
	if err != nil {
		return 0, fmt.Errorf("%.40q %w", text, err)
	}
	return v, nil
}

func parseAlone(text string) (float64, error) {
	switch a := ParseAmount(text); a.Form {
	case Word:
		return 0, errors.New("is not a number")
	case maybeComma:
		return 0, errors.New("may have a decimal comma or a thousands separator; write it with a point, or with neither")
	default:
		return a.Number(Marks{}), nil
	}
}

func parseTime(text string, order Order) (float64, error) {
	t, _ := ScanTime(text)
	if order != "" || !t.NeedsOrder() {
		if v, ok := t.In(order); ok {
			return v, nil
		}
		return 0, fmt.Errorf("is not a date or time like %s", order.Example())
	}
	found := math.NaN()
	for _, order := range Orders {
		if v, ok := t.In(order); ok && !math.IsNaN(found) && v != found {
			return 0, errors.New("has its day and month in an unknown order; write it like 2026-12-31")
		} else if ok {
			found = v
		}
	}
	if math.IsNaN(found) {
		return 0, fmt.Errorf("is not a date or time like %s", order.Example())
	}
	return found, nil
}
