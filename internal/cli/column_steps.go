package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// columnStep is a step of a ColumnTransformer as JSON. Transformer and Params are what ESTIMATOR and --params are to a fit.
type columnStep struct {
	Name        string         `json:"name,omitempty"`
	Transformer string         `json:"transformer"`
	Params      map[string]any `json:"params,omitempty"`
	Columns     []string       `json:"columns,omitempty"`
	Kinds       []data.Kind    `json:"kinds,omitempty"`
}

// readColumnStep reads such an object, a transformer's name alone, or scikit-learn's triple of name, transformer and columns.
func readColumnStep(value any) (s columnStep, err error) {
	switch given := value.(type) {
	case string:
		return columnStep{Transformer: given}, nil
	case []any:
		if len(given) == 3 {
			value = map[string]any{"name": given[0], "transformer": given[1], "columns": given[2]}
		}
	}
	text, _ := json.Marshal(value) // it came from JSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&s)
	return s, err
}

func (p *params) columnSteps(into *[]estimators.ColumnStep) form {
	const description = `a list of steps, each like {"name": "num", "transformer": "SimpleImputer,StandardScaler", ` +
		`"params": {"strategy": "median"}, "columns": ["age"], "kinds": ["number"]}`
	return form{description, func(value any) bool {
		steps, ok := asList(value, func(element any) (columnStep, bool) {
			s, err := readColumnStep(element)
			return s, err == nil && s.Name != ""
		})
		for i := 0; ok && i < len(steps); i++ {
			s := steps[i]
			*into = append(*into, estimators.ColumnStep{Name: s.Name, Transformer: p.transformerOf(s), Columns: s.Columns, Kinds: s.Kinds})
		}
		return ok
	}, neverShown, collectionForm}
}

func (p *params) remainder(into *any) form {
	return form{`"drop", "passthrough", a transformer's name, or an object with "transformer" and "params"`, func(value any) bool {
		s, err := readColumnStep(value)
		if err != nil || s.Name != "" || s.Columns != nil || s.Kinds != nil {
			return false
		}
		s.Name = "remainder"
		*into = p.transformerOf(s)
		return true
	}, neverShown, scalarForm}
}

// transformerOf returns a step's settings, and notes any mistake in them.
func (p *params) transformerOf(s columnStep) any {
	if (s.Transformer == "drop" || s.Transformer == "passthrough") && s.Params == nil {
		return s.Transformer
	}
	steps, err := newPlan(s.Transformer, s.Params)
	if err == nil {
		if _, transforms := steps.last().blank().(estimators.Transformer); !transforms {
			err = fmt.Errorf("%s has no transform", steps.last().name)
		}
	}
	if err != nil {
		p.mistakes = append(p.mistakes, fmt.Errorf("step %q: %w", s.Name, err))
		return nil
	}
	for _, inner := range steps {
		p.files, p.deferred = append(p.files, inner.params.files...), append(p.deferred, inner.finishSettings)
	}
	type erased = estimator.Erased[estimators.Transformer]
	settings := steps.last().spec.Settings
	for _, inner := range slices.Backward(steps[:len(steps)-1]) {
		settings = estimators.Pipe(erased{Settings: inner.spec.Settings}, erased{Settings: settings})
	}
	return settings
}

// describeColumns returns a ColumnTransformer's parameters as fit takes them, and the attributes of its steps.
func describeColumns(m *estimators.ColumnTransformerModel) (settings, attributes []field) {
	s := estimator.Describe(m).Settings.(*estimators.ColumnTransformer)
	show := func(name string, word any) columnStep {
		inner := m.NamedTransformer(name)
		if inner == nil {
			return columnStep{Transformer: word.(string)}
		}
		whole, params := &model{steps: stepsOf(inner)}, map[string]any{}
		for i, prefix := range prefixes(namesOf(whole.steps)) {
			if len(whole.steps) == 1 {
				prefix = ""
			}
			given, own := whole.describe(i)
			for key, value := range object(given) {
				params[prefix+key] = value
			}
			for _, a := range own {
				attributes = append(attributes, field{name + "__" + prefix + a.name, a.value})
			}
		}
		return columnStep{Transformer: whole.name(), Params: params}
	}
	steps := []columnStep{}
	for _, given := range s.Transformers {
		shown := show(given.Name, given.Transformer)
		shown.Name, shown.Columns, shown.Kinds = given.Name, given.Columns, given.Kinds
		steps = append(steps, shown)
	}
	return []field{{"transformers", steps}, {"remainder", show("remainder", s.Remainder)}, {"verbose_feature_names_out", !s.NoPrefix}}, attributes
}

// String is the step as a line of a report.
func (s columnStep) String() string {
	text := s.Transformer
	if s.Name != "" {
		taken := slices.Clone(s.Columns)
		for _, kind := range s.Kinds {
			taken = append(taken, "every "+string(kind))
		}
		text = fmt.Sprintf("%s: %s of %s", s.Name, text, brief(taken))
	}
	if s.Params != nil {
		params, _ := json.Marshal(s.Params) // as inspect --json does
		text += ", with " + string(params)
	}
	return text
}
