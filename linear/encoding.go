package linear

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// savedRegression is what a regressor's file holds. The names in a file are permanent.
type savedRegression struct {
	recipe     recipe
	attributes savedOutcome
	ops.Affine
	validation
	targets, cols, tried, folds int
}

type savedOutcome struct {
	Alpha     float64             `json:"alpha"`
	L1Ratio   float64             `json:"l1_ratio"`
	NIter     int                 `json:"n_iter"`
	DualGap   float64             `json:"dual_gap"`
	Converged bool                `json:"converged"`
	Placement modelfile.Placement `json:"placement"`
}

func (s *savedRegression) contents(estimator string) modelfile.Contents {
	return modelfile.Contents{Estimator: estimator, Params: &s.recipe, Attributes: &s.attributes, Arrays: []modelfile.Array{
		modelfile.Bind("coef", &s.Coef, &s.targets, &s.cols),
		modelfile.Bind("origin", &s.Origin),
		modelfile.Bind("bias", &s.Bias),
		modelfile.Bind("alphas", &s.alphas),
		modelfile.Bind("mse_path", &s.errors, &s.tried, &s.folds),
	}}
}

func (m *model[S]) marshal() ([]byte, error) {
	if len(m.Origin) == 0 {
		return nil, fmt.Errorf("%s: %w", m.method("MarshalBinary"), data.ErrNotFitted)
	}
	f, r := m.regression, m.settings.recipe()
	s := savedRegression{
		r, savedOutcome{f.alpha, f.l1Ratio, f.iterations, f.gap, f.converged, modelfile.Placement(f.placement)},
		f.Affine, f.validation, len(f.Bias), len(f.Origin), len(f.validation.alphas), r.CV,
	}
	return modelfile.Encode(s.contents(m.settings.name()))
}

// unmarshal is told whether m belongs to a model, or only stands in for a nil one.
func (m *model[S]) unmarshal(exists bool, encoded []byte) error {
	var s savedRegression
	var settings S
	return modelfile.Load(exists && len(m.Origin) == 0, encoded, s.contents(settings.name()), func() error {
		settings = settings.from(s.recipe)
		f, err := s.restore(settings.recipe())
		if err == nil {
			*m = model[S]{f, settings}
		}
		return err
	})
}

// restore holds what was saved to the rules of Fit, given the recipe that Fit would make of it.
func (s *savedRegression) restore(r recipe) (regression, error) {
	a := s.attributes
	f := regression{s.Affine, a.Alpha, a.L1Ratio, s.validation, a.NIter, a.DualGap, a.Converged, accel.Placement(a.Placement)}
	switch err := r.check(); {
	case err != nil:
		return f, err
	case !reflect.DeepEqual(r, s.recipe):
		return f, errors.New("a setting is missing, or belongs to another estimator")
	case s.targets == 0 || len(s.Bias) != s.targets || len(s.Origin) != s.cols:
		return f, errors.New("its coef, origin and bias do not fit together")
	case s.targets > 1 && r.CV > 0 && r.descends():
		return f, errors.New("it has several targets, which its estimator cannot")
	case s.folds != r.CV || s.tried != len(s.alphas) || s.tried != len(r.ratios())*r.pathLength():
		return f, errors.New("its alphas and mse_path do not fit its settings")
	case a.NIter < 0 || a.DualGap < 0 || a.Alpha < 0 || !slices.Contains(r.ratios(), a.L1Ratio):
		return f, errors.New("an attribute is out of range")
	case f.check() != nil || !valid.Finite(s.alphas...) || !valid.Finite(s.errors...):
		return f, errors.New("it holds a number that is not finite")
	}
	return f, nil
}
