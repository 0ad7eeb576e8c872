package preprocessing

import (
	"iter"
	"slices"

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
