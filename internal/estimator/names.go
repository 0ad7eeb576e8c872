package estimator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// InputOf returns what a model takes. It may be nil.
func InputOf(m Model) query.Input {
	if m.NFeaturesIn() == 0 {
		return query.Input{}
	}
	spec := Describe(m)
	return query.Input{Cols: m.NFeaturesIn(), Names: *spec.Names, Sparse: spec.Accepts.Has(query.Sparse)}
}

// NamesOf returns what a model remembers of its training table. The caller must not change it.
func NamesOf(m Model) schema.Names { return *query.OrZero(InputOf(m).Names) }

// NumberedNames names a transformer's columns as scikit-learn does when they have no names of their own: pca0, pca1 and so on.
// name is the estimator's, or one of its methods' such as "PCA.Transform".
func NumberedNames(name string, cols int) (names []string) {
	prefix, _, _ := strings.Cut(strings.ToLower(name), ".")
	for col := range cols {
		names = append(names, prefix+strconv.Itoa(col))
	}
	return names
}

// AddNames gives a model those of the names that it lacks. The model must have just been fitted or loaded, and not
// yet be shared.
func AddNames(m Model, names schema.Names) error { return Describe(m).addNames(names) }

func (s Spec) addNames(names schema.Names) error {
	names, err := query.OrZero(*s.Names).Or(names).Restored(*s.Cols)
	if err == nil && !names.IsEmpty() {
		*s.Names = &names
	}
	return err
}

// SetSchema replaces the schema that a model remembers, during its fit. A model that ignores some fields uses it to
// mark them, and to forget their categories.
func (p Problem) SetSchema(s *schema.Schema) {
	names := *query.OrZero(*p.names)
	if names.Columns, names.Schema = s.Names(), s.WithoutDocuments(); !names.IsEmpty() {
		*p.names = &names
	}
}

// rememberNames checks the input's schema against what the descriptor accepts, and stores it in the model with any class
// names.
func (p *Problem) rememberNames(spec Spec, classes []string) (err error) {
	if p.Schema, err = p.Input.Schema(); err != nil {
		return err
	}
	if spec.Task == Classification && len(classes) > 0 {
		if len(slices.Compact(slices.Sorted(slices.Values(classes)))) != len(classes) {
			return fmt.Errorf("%w: WithClassNames has a name twice", data.ErrInvalidInput)
		}
		*p.names = &schema.Names{Classes: slices.Clone(classes)}
	}
	p.SetSchema(p.Schema)
	return spec.Accepts.Admit(p.Schema)
}

// CheckClassNames refuses names that leave one of a classifier's labels, which are in increasing order, without text.
func CheckClassNames(names *schema.Names, labels []int) error {
	classes := query.OrZero(names).Classes
	if len(classes) == 0 || len(labels) == 0 || labels[0] >= 0 && labels[len(labels)-1] < len(classes) {
		return nil
	}
	return fmt.Errorf("%w: the labels run from %d to %d, and there are class names for 0 to %d",
		data.ErrInvalidInput, labels[0], labels[len(labels)-1], len(classes)-1)
}

// FieldsOf returns a schema as programs see it.
func FieldsOf(s *schema.Schema) []data.Field { return matrix.WithSchema(new(data.Matrix), s).Schema() }
