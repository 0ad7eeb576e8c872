package estimators

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// ColumnTransformerModel is the result of [ColumnTransformer.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use.
type ColumnTransformerModel struct {
	columnsHook //nolint:unused // it gives the method of estimator.Model

	settings  ColumnTransformer // with words in place of the steps' settings
	cols      int
	placement accel.Placement
	names     *schema.Names

	parts    []columnPart // one for each step, and then the remainder's
	output   *schema.Schema
	features []ops.Feature // which compute the whole result in one pass, or nil
	sparse   bool          // the setting, or else whether the features make sparse rows smaller
	saved    savedParts    // only while it is being saved or loaded
}

// The model has a descriptor, as a family's has. It is not in a family, since those cannot load the models within it.
//
//nolint:unused // they are reached through a generic type, which the linter cannot follow
type (
	columnsHook      = estimator.Hook[columnsDescriber]
	columnsDescriber struct{}
)

//nolint:unused // likewise
func (columnsDescriber) Describe(m estimator.Model) estimator.Spec {
	return m.(interface{ spec() estimator.Spec }).spec()
}

func (m *ColumnTransformerModel) spec() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Name: columnTransformerName, Task: estimator.Encoding, Supports: estimator.OfRowSums | estimator.Target, Accepts: query.AnyTable | query.Text,
		Params: param.List{
			{Name: "transformers", Field: &s.Transformers},
			{Name: "remainder", Field: &s.Remainder, Default: dropWord},
			{Name: "verbose_feature_names_out", Field: &s.NoPrefix, Inverted: true},
			param.SparseOutput(&s.SparseOutput),
			param.IgnoredJobs(), param.OnlyDefault("sparse_threshold", json.Number("0.3")), param.OnlyDefault("transformer_weights", nil),
		},
		State:   append(m.saved.attributes(), estimator.Scalar("n_features_in", &m.cols).Hidden(), estimator.Derived("feature_names_out", m.FeatureNamesOut)),
		Resolve: func(context.Context, int) error { return s.checkSteps() },
		Restore: func() error { return nil }, // unmarshalAt does that, since it knows how deep the model lies
		Output: func() estimator.Output {
			return estimator.Output{Schema: m.output, Features: func() []ops.Feature { return m.features }, Sparse: m.sparse}
		},
		Settings: s, Cols: &m.cols, Placement: &m.placement, Names: &m.names,
	}
}

func (m *ColumnTransformerModel) takes() query.Input {
	return query.Input{Cols: m.cols, Names: m.names}
}

// finish derives what queries need from the parts.
func (m *ColumnTransformerModel) finish() error {
	m.output = new(schema.Schema)
	columns, owners, fusable := m.takes().Schema().Columns(m.cols), map[string]string{}, true
	for i := range m.parts {
		p := &m.parts[i]
		if err := p.finish(columns); err != nil {
			return p.wrapError(err)
		}
		for _, f := range p.outputs {
			f.Name, f.Unused, f.Missing = m.prefixed(p, f.Name), false, nil
			if owner, taken := owners[f.Name]; taken && owner != p.name {
				return fmt.Errorf("%w: steps %q and %q both give a column %.80q; keep the steps' names as prefixes", data.ErrInvalidInput, owner, p.name, f.Name)
			}
			owners[f.Name], m.output.Fields = p.name, append(m.output.Fields, f)
		}
		m.features, fusable = append(m.features, p.features...), fusable && (p.dropped || p.features != nil)
	}
	m.chooseLayout()
	if !fusable {
		m.features = nil
	}
	if len(m.output.Fields) == 0 {
		return fmt.Errorf("%w: it would give no columns, since its steps take none and the remainder is dropped", data.ErrInvalidInput)
	}
	return nil
}

// chooseLayout counts the zeros that are saved by the steps whose own results would be sparse.
func (m *ColumnTransformerModel) chooseLayout() {
	outputs, zeros := m.output.Cols(), 0
	for _, p := range m.parts {
		if output := ownSpec(finalStep(p.model)).Output; output != nil && output().Sparse {
			zeros += ops.Outputs(p.features) - ops.Stored(p.features)
		}
	}
	if m.sparse = ops.SparseIsSmaller(outputs-zeros, outputs); m.settings.SparseOutput != nil {
		m.sparse = *m.settings.SparseOutput
	}
}

// asTaken returns the input's schema as the steps take it. Fields that none reads are marked, and a category that one
// has added, such as an imputer's, gets its code here too, so that rows need no recoding. Categories that the steps
// take only for documents become text, and so are not kept.
func (m *ColumnTransformerModel) asTaken(s *schema.Schema) *schema.Schema {
	columns, used, usedAsItIs := s.Columns(m.cols), make([]bool, m.cols), make([]bool, m.cols)
	for _, p := range m.parts {
		taken := inputOf(p.model).Schema().Columns(len(p.cols))
		for i, col := range p.cols {
			uses := !p.dropped && !taken[i].Unused
			used[col], usedAsItIs[col] = used[col] || uses, usedAsItIs[col] || uses && taken[i].Kind != schema.Text
			if known, more := columns[col].Categories, taken[i].Categories; len(more) > len(known) && slices.Equal(more[:len(known)], known) {
				columns[col].Categories = more
			}
		}
	}
	return s.Edited(func(col int, f *schema.Field) {
		if f.Categories, f.Unused = columns[col].Categories, !slices.Contains(used[col:][:f.Width], true); f.Unused {
			f.Categories = nil
		} else if f.Kind == schema.Category && !usedAsItIs[col] {
			f.Kind = schema.Text
		}
	})
}

// NamedTransformer returns the model of the step with this name, which may be "remainder". It is nil if there is no such
// step, or if that drops its columns, passes them through or found none.
func (m *ColumnTransformerModel) NamedTransformer(name string) Transformer {
	for _, p := range query.OrZero(m).parts {
		if p.name == name {
			return p.model
		}
	}
	return nil
}

// FeatureNamesOut returns the name of each column of the result: its step's, two underscores and its own.
func (m *ColumnTransformerModel) FeatureNamesOut() (names []string) {
	for _, p := range query.OrZero(m).parts {
		for _, name := range p.columnNames() {
			names = append(names, m.prefixed(&p, name))
		}
	}
	return names
}

func (m *ColumnTransformerModel) prefixed(p *columnPart, name string) string {
	if m.settings.NoPrefix {
		return name
	}
	return p.name + "__" + name
}

// NFeaturesIn returns the number of columns that the model takes.
func (m *ColumnTransformerModel) NFeaturesIn() int { return query.OrZero(m).cols }

// FeatureNamesIn returns the names of the fields that the model was fitted to, or nil if they had none.
func (m *ColumnTransformerModel) FeatureNamesIn() []string {
	return slices.Clone(estimator.NamesOf(m).Columns)
}

// Schema returns the fields that the model was fitted to, or nil if it was given only numbers. Named input may lack those
// that it drops.
func (m *ColumnTransformerModel) Schema() []data.Field {
	return estimator.FieldsOf(estimator.NamesOf(m).Schema)
}

// Placement returns where the last of its steps was fitted, and why.
func (m *ColumnTransformerModel) Placement() accel.Placement { return query.OrZero(m).placement }
