package estimators

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/calibrate"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// CalibrationMethod is the kind of curve that maps a classifier's scores to probabilities.
type CalibrationMethod string

// The methods of calibration.
const (
	SigmoidCalibration  CalibrationMethod = "sigmoid"  // Platt scaling, which has two parameters for each class
	IsotonicCalibration CalibrationMethod = "isotonic" // any rising curve; it overfits with fewer than about a thousand rows
)

// CalibratedClassifierCV makes a classifier's probabilities match how often it is right. For each class it fits a curve to the
// classifier's decision values, or else its probabilities, on rows that the classifier was not fitted to.
type CalibratedClassifierCV struct {
	_ [0]func()
	// Estimator is the classifier or pipeline, from [Any]. Its model needs Classes, and DecisionFunction or PredictProba.
	Estimator Candidate[[]int]
	// Method is [SigmoidCalibration] if it is empty.
	Method CalibrationMethod
	// CV makes the splits, which are stratified.
	CV KFold
	// Splits replaces CV. It lists rows of the x of Fit, so it does not suit settings that are themselves cross-validated.
	Splits []Split
	// NoEnsemble fits the curves to all the out-of-fold scores together, and then one classifier to all the rows. Otherwise
	// the model keeps a classifier and its curves for each split, and averages them.
	NoEnsemble bool
}

// Fit takes the options that [CrossValScore] does. x is uploaded at most once.
func (c CalibratedClassifierCV) Fit(ctx context.Context, x mat.Matrix, y []int, opts ...FitOption) (_ *CalibratedClassifierCVModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	const method = "CalibratedClassifierCV.Fit"
	m := &CalibratedClassifierCVModel{classes: classes.Encode(y).Labels}
	m.settings.Method, m.settings.NoEnsemble = cmp.Or(c.Method, SigmoidCalibration), c.NoEnsemble
	splits, err := c.splits(y, len(m.classes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	s := supervisedSearch([]Candidate[[]int]{c.Estimator}, y)
	if err := s.withPlan(ctx, method, x, splits, opts, func(ctx context.Context, plan folds.Plan) error {
		return m.fit(ctx, s, plan)
	}); err != nil {
		return nil, err
	}
	m.learnInput()
	return m, nil
}

func (c CalibratedClassifierCV) splits(y []int, classes int) ([]Split, error) {
	switch err := valid.OneOf("Method", c.Method, SigmoidCalibration, IsotonicCalibration); {
	case err != nil:
		return nil, err
	case c.Estimator == nil:
		return nil, &data.SettingError{Field: "Estimator", Value: nil, Want: "a classifier, such as Any(LogisticRegression{})"}
	case classes < 2:
		return nil, fmt.Errorf("%w: y needs at least 2 classes, and has %d", data.ErrInvalidInput, classes)
	case len(c.Splits) == 0:
		return c.CV.Stratified(y)
	case c.CV != KFold{}:
		return nil, &data.SettingError{Field: "CV", Value: c.CV, Want: "zero when Splits is set"}
	default:
		return c.Splits, nil
	}
}

func (m *CalibratedClassifierCVModel) fit(ctx context.Context, s search[Predictor[[]int]], plan folds.Plan) error {
	samples := make([][]calibrate.Sample, len(m.classes))
	var last calibratedMember
	err := s.eachFit(ctx, plan, func(_, _ int, model any, test folds.Part) error {
		// A classifier of one class has no scores to learn from.
		if len(scorers.ClassesOf(model)) == 1 || test.IsWeightless() {
			return nil
		}
		scores, decision, err := scorers.Confidence(ctx, model, test.X)
		if err != nil {
			return err
		}
		last = m.newMember(model.(Predictor[[]int]), decision)
		if err := m.collect(samples, last, scores, test); err != nil {
			return err
		}
		if !m.settings.NoEnsemble {
			m.addMember(last, samples)
			clear(samples)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case last.model == nil:
		return fmt.Errorf("%w: no split has two classes to train on and some weight to test on", data.ErrInvalidInput)
	case !m.settings.NoEnsemble:
		return m.check()
	}
	model, err := s.fit(ctx, 0, plan.Whole())
	if err != nil {
		return err
	}
	m.addMember(m.newMember(model, last.decision), samples)
	return m.check()
}

// collect adds the test rows to the samples of each class that needs a curve, and that the member knows.
func (m *CalibratedClassifierCVModel) collect(samples [][]calibrate.Sample, member calibratedMember, scores *mat.Dense, test folds.Part) error {
	for class, label := range m.classes {
		if !m.needsCurve(member, class) {
			continue
		}
		samples[class] = slices.Grow(samples[class], len(test.Rows))
		for i, truth := range test.Labels {
			sample := calibrate.Sample{Score: member.scoreOf(scores.RawRowView(i), class), Weight: 1, Positive: truth == label}
			if !valid.Usable(sample.Score) {
				return fmt.Errorf("%w: the classifier gives row %d a score of %v", data.ErrInvalidInput, test.Rows[i], sample.Score)
			}
			if test.Options.Weights != nil {
				sample.Weight = test.Options.Weights[i]
			}
			if sample.Weight > 0 {
				samples[class] = append(samples[class], sample)
			}
		}
	}
	return nil
}

// addMember fits a member's curves, and adds it to the model.
func (m *CalibratedClassifierCVModel) addMember(member calibratedMember, samples [][]calibrate.Sample) {
	for class, ofClass := range samples {
		switch {
		case len(ofClass) == 0 || !m.needsCurve(member, class):
		case m.settings.Method == IsotonicCalibration:
			member.curves[class] = calibrate.FitIsotonic(ofClass)
		default:
			member.curves[class] = calibrate.FitSigmoid(ofClass)
		}
	}
	m.members = append(m.members, member)
}
