package estimators

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// ColumnTransformer is the settings for giving groups of columns each their own transformer, and setting the results
// side by side. NaN in its input is a missing value.
type ColumnTransformer struct {
	_ [0]func()
	// Transformers is the steps, in the order of their results. Several may take the same column.
	Transformers []ColumnStep
	// Remainder is what becomes of the columns that no step lists, as in [ColumnStep.Transformer]. Its result comes
	// last, under the name "remainder". Nil means "drop".
	Remainder any
	// NoPrefix leaves "step__" off the names of the result: scikit-learn's verbose_feature_names_out=False.
	NoPrefix bool
	// SparseOutput says whether results are sparse. Nil makes them so if a step's own results are, as a text vectoriser's, or if
	// one-hot columns make that smaller. The fit decides, so it does not depend on the rows of a call.
	SparseOutput *bool
}

// ColumnStep is one step of a [ColumnTransformer]. It takes the columns in Columns, and then any others of its Kinds.
// A step that finds none is skipped.
type ColumnStep struct {
	_ [0]func()
	// Name is the prefix of its results' names. It is unique, and has no "__" in it.
	Name string `json:"name"`
	// Transformer is the settings of a transformer or of a pipeline of them, or else "drop" or "passthrough".
	Transformer any `json:"transformer"`
	// Columns is names of fields, or of elements of a vector, such as "embedding_0". Without a schema they are x0, x1 and so on.
	Columns []string `json:"columns,omitempty"`
	// Kinds takes the columns of these kinds, such as [data.Number] or [data.Category].
	Kinds []data.Kind `json:"kinds,omitempty"`
}

// The words that may take the place of a transformer, and the name of the last step. They are scikit-learn's.
const (
	dropWord        = "drop"
	passthroughWord = "passthrough"
	remainderName   = "remainder"
)

// maxStepName keeps the names of a file's outputs in proportion to its size.
const maxStepName = 200

// steps returns a copy of the steps, with the remainder as the last.
func (s ColumnTransformer) steps() []ColumnStep {
	steps := append(slices.Clone(s.Transformers), ColumnStep{Name: remainderName, Transformer: s.Remainder})
	if s.Remainder == nil {
		steps[len(steps)-1].Transformer = dropWord
	}
	for i, step := range steps {
		steps[i].Columns, steps[i].Kinds = slices.Clone(step.Columns), slices.Clone(step.Kinds)
	}
	return steps
}

// withSteps undoes steps.
func (s ColumnTransformer) withSteps(steps []ColumnStep) ColumnTransformer {
	last := len(steps) - 1
	s.Transformers, s.Remainder = append([]ColumnStep(nil), steps[:last]...), steps[last].Transformer
	return s
}

// word returns the step's Transformer if that is a string, and otherwise "".
func (s ColumnStep) word() string {
	word, _ := s.Transformer.(string)
	return word
}

// checkSteps checks the names and kinds of the steps.
func (s ColumnTransformer) checkSteps() error {
	taken := map[string]bool{remainderName: true}
	for i, step := range s.Transformers {
		field := fmt.Sprintf("Transformers[%d]", i)
		if step.Name == "" || len(step.Name) > maxStepName || taken[step.Name] || strings.Contains(step.Name, "__") {
			want := fmt.Sprintf(`a unique name of at most %d bytes, other than "remainder" and without "__"`, maxStepName)
			return &data.SettingError{Field: field + ".Name", Value: fmt.Sprintf("%.80q", step.Name), Want: want}
		}
		taken[step.Name] = true
		for _, kind := range step.Kinds {
			if err := valid.OneOf(field+".Kinds", kind, data.Number, data.Boolean, data.Category, data.Time, data.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkTransformer refuses what is neither a word nor settings whose model has Transform.
func (s ColumnStep) checkTransformer() error {
	if s.word() == dropWord || s.word() == passthroughWord {
		return nil
	}
	if v := reflect.ValueOf(s.Transformer); v.IsValid() && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		if fit := v.MethodByName("Fit"); fit.IsValid() && fitsATransformer(fit.Type()) {
			return nil
		}
	}
	return &data.SettingError{
		Field: fmt.Sprintf("the transformer of step %q", s.Name), Value: cmp.Or(s.word(), fmt.Sprintf("a %T", s.Transformer)),
		Want: `"drop", "passthrough", or settings whose Fit takes no targets and gives a model with Transform`,
	}
}

func fitsATransformer(fit reflect.Type) bool {
	// Asking the interface for its Method would make the linker keep every exported method in the whole program.
	like := reflect.TypeFor[func(context.Context, mat.Matrix, ...FitOption) (Transformer, error)]()
	return slices.Equal(slices.Collect(fit.Ins()), slices.Collect(like.Ins())) && fit.IsVariadic() &&
		fit.NumOut() == 2 && fit.Out(0).Implements(like.Out(0)) && fit.Out(1) == like.Out(1)
}

// chooseColumns returns the positions of the columns that each step takes. The last step is the remainder.
func chooseColumns(steps []ColumnStep, s *schema.Schema, cols int) ([][]int, error) {
	columns := s.Columns(cols)
	var names []string
	var spans [][2]int // the first column and the width, of each field and then of each element of a vector
	for col, i := 0, 0; i < len(s.All()); col, i = col+s.Fields[i].Width, i+1 {
		names, spans = append(names, s.Fields[i].Name), append(spans, [2]int{col, s.Fields[i].Width})
	}
	fields := slices.Sorted(slices.Values(names))
	for col, c := range columns {
		if _, isField := slices.BinarySearch(fields, c.Name); !isField {
			names, spans = append(names, c.Name), append(spans, [2]int{col, 1})
		}
	}
	chosen, listed := make([][]int, len(steps)), make([]bool, cols)
	for i, step := range steps {
		found, fault := column.Find(names, step.Columns)
		if fault != nil {
			fault.Problem = fmt.Sprintf("step %q lists it, but %s", step.Name, fault.Problem)
			return nil, (*data.ColumnError)(fault)
		}
		own := make([]bool, cols)
		for _, position := range found {
			for col := spans[position][0]; col < spans[position][0]+spans[position][1]; col++ {
				if own[col] {
					return nil, &data.ColumnError{Column: columns[col].Name, Row: -1, Problem: fmt.Sprintf("step %q lists it twice", step.Name)}
				}
				chosen[i], own[col], listed[col] = append(chosen[i], col), true, true
			}
		}
		for col, c := range columns {
			if !own[col] && slices.Contains(step.Kinds, data.Kind(c.Kind)) || i == len(steps)-1 && !listed[col] {
				chosen[i], listed[col] = append(chosen[i], col), true
			}
		}
	}
	return chosen, nil
}
