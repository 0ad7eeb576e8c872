package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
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
		lines := linesOf(f.value)
		if lines == nil {
			fmt.Fprintf(&text, "  %-*s %s\n", width, f.name, brief(f.value))
			continue
		}
		if len(lines) > mostLines {
			lines = append(lines[:mostLines], field{fmt.Sprint("and ", len(lines)-mostLines, " more"), "'gpuaccel inspect --json' has them all"})
		}
		for line := range strings.Lines(section(f.name, lines)) {
			text.WriteString("  " + line)
		}
	}
	return text.String()
}

// mostLines keeps a report on a very wide table from hiding the rest.
const mostLines = 100

// linesOf returns a report, which is fields, or a slice of values that print as "name: text". It returns nil for anything else.
func linesOf(value any) (lines []field) {
	if fields, ok := value.([]field); ok {
		return fields
	}
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || !list.Type().Elem().Implements(reflect.TypeFor[fmt.Stringer]()) {
		return nil
	}
	for _, element := range list.Seq2() {
		name, text, _ := strings.Cut(fmt.Sprint(element.Interface()), ": ")
		lines = append(lines, field{name, text})
	}
	return lines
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
		return wording.List(longest, v)
	case [][]string:
		lists := make([]string, len(v))
		for i := range v {
			lists[i] = "[" + wording.List(longest/2, v[i]) + "]"
		}
		return wording.List(longest/2, lists)
	case json.RawMessage:
		return string(v)
	case []any:
		texts := make([]string, len(v))
		for i, element := range v {
			texts[i] = brief(element)
		}
		return brief(texts)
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
			f.value = jsonNumber(v)
		case []float64:
			f.value = jsonNumbers(v)
		case []int:
			f.value = append([]int{}, v...) // empty, rather than null
		}
		members[f.name] = f.value
	}
	return members
}

// jsonNumber makes a missing value null.
func jsonNumber(v float64) any {
	if math.IsNaN(v) {
		return nil
	}
	return estimator.JSONNumber(v)
}

func jsonNumbers(values []float64) any {
	if !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return values
	}
	spelled := make([]any, len(values))
	for i, v := range values {
		spelled[i] = jsonNumber(v)
	}
	return spelled
}

func rowsOf(m mat.Matrix) []any {
	count, _ := m.Dims()
	rows := make([]any, count)
	for i := range rows {
		rows[i] = jsonNumbers(mat.Row(nil, i, m))
	}
	return rows
}
