package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// field is one named fact about a model.
type field struct {
	name  string
	value any
}

// section lays fields out for a person, with only the shapes of long arrays.
func section(title string, fields []field) string {
	width := 16
	for _, f := range fields {
		width = max(width, len(f.name))
	}
	var text strings.Builder
	fmt.Fprintln(&text, title)
	for _, f := range fields {
		fmt.Fprintf(&text, "  %-*s %s\n", width, f.name, brief(f.value))
	}
	return text.String()
}

func brief(value any) string {
	const longest = 12
	switch v := value.(type) {
	case nil:
		return "null"
	case float64:
		return strconv.FormatFloat(v, 'g', 8, 64)
	case time.Duration:
		return v.Round(time.Duration(math.Pow10(len(strconv.FormatInt(int64(v), 10)) - 3))).String() // three digits
	case map[string]float64:
		text, _ := json.Marshal(v)
		return string(text)
	case mat.Matrix:
		rows, cols := v.Dims()
		return fmt.Sprintf("%d x %d array", rows, cols)
	case []string:
		return listedUpTo(longest, v)
	case []float64:
		if len(v) <= longest {
			return fmt.Sprintf("%.6g", v)
		}
	case []int:
		if len(v) <= longest {
			return fmt.Sprint(v)
		}
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice {
		return fmt.Sprintf("array of %d", v.Len())
	}
	return fmt.Sprint(value)
}

// object lays fields out for encoding/json, with matrices as arrays of rows.
func object(fields []field) map[string]any {
	members := map[string]any{}
	for _, f := range fields {
		switch v := f.value.(type) {
		case mat.Matrix:
			f.value = rowsOf(v)
		case float64:
			f.value = estimator.JSONNumber(v)
		case []int:
			f.value = append([]int{}, v...) // empty, rather than null
		}
		members[f.name] = f.value
	}
	return members
}

func rowsOf(m mat.Matrix) [][]float64 {
	count, _ := m.Dims()
	rows := make([][]float64, count)
	for i := range rows {
		rows[i] = mat.Row(nil, i, m)
	}
	return rows
}
