package main

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// field is one named fact about a model.
type field struct {
	name  string
	value any
}

func convergence(converged bool) field {
	if converged {
		return field{"converged", "yes"}
	}
	return field{"converged", "no; raise max_iter or tol"}
}

// section lays fields out for a person, with only the shapes of arrays.
func section(title string, fields []field) string {
	var text strings.Builder
	fmt.Fprintln(&text, title)
	for _, f := range fields {
		switch v := f.value.(type) {
		case mat.Matrix:
			rows, cols := v.Dims()
			f.value = fmt.Sprintf("%d x %d array", rows, cols)
		case []int:
			f.value = fmt.Sprintf("array of %d", len(v))
		}
		fmt.Fprintf(&text, "  %-16s %v\n", f.name, f.value)
	}
	return text.String()
}

// object lays fields out for encoding/json, with matrices as arrays of rows.
func object(fields []field) map[string]any {
	members := map[string]any{}
	for _, f := range fields {
		if m, ok := f.value.(mat.Matrix); ok {
			count, _ := m.Dims()
			rows := make([][]float64, count)
			for i := range rows {
				rows[i] = mat.Row(nil, i, m)
			}
			f.value = rows
		}
		members[f.name] = f.value
	}
	return members
}
