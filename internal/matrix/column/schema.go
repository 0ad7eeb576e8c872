package column

import (
	"maps"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// GatherWithSchema is [Gather] for columns that may hold nulls, text and times.
func GatherWithSchema(columns []Column, unnamed bool) (matrix.Host, *schema.Schema, *Fault) {
	s := &schema.Schema{Fields: make([]schema.Field, len(columns)), Unnamed: unnamed}
	encoded := make([]Column, len(columns))
	for i := range columns {
		var fault *Fault
		if encoded[i], s.Fields[i], fault = columns[i].encode(); fault != nil {
			return matrix.Host{}, nil, fault
		}
	}
	host, fault := Gather(encoded)
	return host, s, fault
}

// encode returns the column as the numbers of a matrix, and the field that explains them.
func (c *Column) encode() (Column, schema.Field, *Fault) {
	field := schema.Field{Name: c.Name, Kind: schema.Number, Width: c.Width}
	numbers := Column{Name: c.Name, Kind: Vector, Rows: c.Rows, Width: c.Width}
	at := c.At
	switch {
	case c.Defect() != nil:
		return numbers, field, c.Fault
	case c.Kind == Text:
		var codes []float64
		field.Kind = schema.Category
		field.Categories, codes = c.categories()
		at = func(row, _ int) float64 { return codes[c.Codes[row]] }
	case c.Tick != 0:
		if at = func(row, _ int) float64 { return c.Seconds(row) }; c.Type != Duration {
			field.Kind = schema.Time
		}
	case c.Type == Boolean && c.Width == 1:
		field.Kind = schema.Boolean
		fallthrough
	default:
		if c.Nulls == nil {
			numbers = *c
			numbers.Fault = nil
			return numbers, field, nil
		}
	}
	if c.Float32s != nil {
		Store(&numbers, withNaNs[float32](c, at))
	} else {
		Store(&numbers, withNaNs[float64](c, at))
	}
	return numbers, field, nil
}

func withNaNs[T matrix.Float](c *Column, at func(row, j int) float64) []T {
	values := make([]T, 0, c.Rows*c.Width)
	for row := range c.Rows {
		for j := range c.Width {
			if c.IsNull(row) {
				values = append(values, T(math.NaN()))
			} else {
				values = append(values, T(at(row, j)))
			}
		}
	}
	return values
}

// categories returns the distinct entries of the dictionary, sorted, and each entry's place among them.
func (c *Column) categories() (sorted []string, codes []float64) {
	places := map[string]float64{}
	for _, text := range c.Dictionary {
		places[text] = 0
	}
	sorted, codes = slices.Sorted(maps.Keys(places)), make([]float64, len(c.Dictionary))
	for i, text := range sorted {
		places[text] = float64(i)
	}
	for i, text := range c.Dictionary {
		codes[i] = places[text]
	}
	return sorted, codes
}
