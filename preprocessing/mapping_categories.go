package preprocessing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// copiedCategories yields each column of the result that stays a category, as an imputer's does, and where its codes come from.
func (m *mapping) copiedCategories() iter.Seq2[int, ops.Operand] {
	return func(yield func(int, ops.Operand) bool) {
		first := 0
		for i := range m.features {
			f := &m.features[i]
			if f.Kind == ops.Scaled && m.output.Fields[first].Kind == schema.Category && !yield(first, f.Operand) {
				return
			}
			first += f.Width
		}
	}
}

// outputFor returns the schema of the result for an aligned input, which may have categories that the fit did not see.
func (m *mapping) outputFor(input *schema.Schema) *schema.Schema {
	output, columns := m.output, []schema.Field(nil)
	for col, source := range m.copiedCategories() {
		if columns == nil {
			output, columns = output.With(slices.Clone(output.Fields)), input.Columns(m.cols)
		}
		output.Fields[col].Categories = columns[source.Col].Categories
	}
	return output
}

// checkCodes keeps a number that stands for no category out of the result. Only input without a schema can have one.
func (m *mapping) checkCodes(x ops.Table, output *schema.Schema) error {
	var operands []ops.Operand
	var fields []schema.Field
	for col, source := range m.copiedCategories() {
		operands, fields = append(operands, source), append(fields, output.Fields[col])
	}
	if operands == nil {
		return nil
	}
	summaries, err := x.Summarize(operands, nil, nil)
	for i := 0; err == nil && i < len(summaries); i++ {
		if s, count := summaries[i], len(fields[i].Categories); s.Min < 0 || s.Max >= float64(count) || s.Fractions > 0 {
			return &data.ColumnError{Column: fields[i].Name, Row: -1,
				Problem: fmt.Sprintf("it holds categories, so its numbers must be their positions in the model's Schema, from 0 to %d", count-1)}
		}
	}
	return err
}
