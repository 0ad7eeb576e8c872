package estimators

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// A calibrated model has a descriptor, so that pipelines and the command read its names as they do any classifier's.
//
//nolint:unused // they are reached through a generic type, which the linter cannot follow
type (
	calibratedHook      = estimator.Hook[calibratedDescriber]
	calibratedDescriber struct{}
)

//nolint:unused // likewise
func (calibratedDescriber) Describe(model estimator.Model) estimator.Spec {
	return model.(interface{ calibratedSpec() estimator.Spec }).calibratedSpec()
}

func (m *CalibratedClassifierCVModel) calibratedSpec() estimator.Spec {
	return estimator.Spec{
		Name: calibratedName, Task: estimator.Classification, Settings: &m.settings, Cols: &m.cols, Placement: &m.placement, Names: &m.names,
		Accepts: query.Sparse, // its members decide what to do with them
		Params: param.List{
			{Name: "method", Field: &m.settings.Method, Default: SigmoidCalibration, Choices: param.Words(SigmoidCalibration, IsotonicCalibration)},
			{Name: "ensemble", Field: &m.settings.NoEnsemble, Inverted: true},
		},
		State: []estimator.Attribute{
			estimator.Derived("classes", m.Classes),
			estimator.Derived("n_estimators", func() int { return len(m.members) }),
		},
	}
}

// learnInput works out what the model takes from its members. Each was fitted to other rows, and so may ignore other
// fields, or have appended a category: the model needs a field if any of them does, and has its longest list.
func (m *CalibratedClassifierCVModel) learnInput() {
	if first, ok := m.members[0].model.(interface {
		NFeaturesIn() int
		Placement() accel.Placement
	}); ok {
		m.cols, m.placement = first.NFeaturesIn(), first.Placement()
	}
	names := namesOf(m.members[0].model)
	if fields := slices.Clone(names.Schema.All()); fields != nil {
		for _, member := range m.members {
			for i, f := range namesOf(member.model).Schema.All() {
				if i < len(fields) && f.Name == fields[i].Name && f.Width == fields[i].Width &&
					(fields[i].Unused || len(f.Categories) > len(fields[i].Categories)) {
					fields[i] = f
				}
			}
		}
		names.Schema = names.Schema.With(fields)
	}
	if !names.IsEmpty() {
		m.names = &names
	}
}

// Settings returns the Method and NoEnsemble of the fit. The other fields are not kept.
func (m *CalibratedClassifierCVModel) Settings() CalibratedClassifierCV {
	return query.OrZero(m).settings
}

// NFeaturesIn returns the number of columns that the classifiers take, or zero if they do not say.
func (m *CalibratedClassifierCVModel) NFeaturesIn() int { return query.OrZero(m).cols }

// Placement returns where the first classifier was fitted, and why. The curves are fitted on the CPU.
func (m *CalibratedClassifierCVModel) Placement() accel.Placement { return query.OrZero(m).placement }

// FeatureNamesIn returns the names of the fields that the model was fitted to, or nil if they had none.
func (m *CalibratedClassifierCVModel) FeatureNamesIn() []string {
	return slices.Clone(estimator.NamesOf(m).Columns)
}

// Schema returns the fields that the model was fitted to, or nil if it was given only numbers.
func (m *CalibratedClassifierCVModel) Schema() []data.Field {
	return estimator.FieldsOf(estimator.NamesOf(m).Schema)
}

// ClassNames returns the text of each label, from label 0, if the model was fitted [WithClassNames].
func (m *CalibratedClassifierCVModel) ClassNames() []string {
	return slices.Clone(estimator.NamesOf(m).Classes)
}
