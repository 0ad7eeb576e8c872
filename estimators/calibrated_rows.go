package estimators

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// PredictRow is Predict for one row, on the calling goroutine, with no log and no allocation.
func (m *CalibratedClassifierCVModel) PredictRow(x []float64) (int, error) {
	return calibratedLabel(m, "CalibratedClassifierCV.PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *CalibratedClassifierCVModel) PredictRow32(x []float32) (int, error) {
	return calibratedLabel(m, "CalibratedClassifierCV.PredictRow32", x)
}

// PredictProbaRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each class.
func (m *CalibratedClassifierCVModel) PredictProbaRow(dst, x []float64) error {
	return calibratedProba(m, "CalibratedClassifierCV.PredictProbaRow", dst, x)
}

// PredictProbaRow32 is PredictProbaRow for float32.
func (m *CalibratedClassifierCVModel) PredictProbaRow32(dst []float64, x []float32) error {
	return calibratedProba(m, "CalibratedClassifierCV.PredictProbaRow32", dst, x)
}

// DecisionFunctionRow is DecisionFunction for one row, and runs as PredictRow does. It fills dst, which has a place for each
// column of that.
func (m *CalibratedClassifierCVModel) DecisionFunctionRow(dst, x []float64) error {
	return calibratedDecision(m, "CalibratedClassifierCV.DecisionFunctionRow", dst, x)
}

// DecisionFunctionRow32 is DecisionFunctionRow for float32.
func (m *CalibratedClassifierCVModel) DecisionFunctionRow32(dst []float64, x []float32) error {
	return calibratedDecision(m, "CalibratedClassifierCV.DecisionFunctionRow32", dst, x)
}

func calibratedLabel[T float32 | float64](m *CalibratedClassifierCVModel, method string, x []T) (label int, err error) {
	err = withRowLogs(m, method, x, func(logs []float64) error {
		label = m.classes[floats.MaxIdx(logs)]
		return nil
	})
	return label, err
}

func calibratedProba[T float32 | float64](m *CalibratedClassifierCVModel, method string, dst []float64, x []T) error {
	return withRowLogs(m, method, x, func(logs []float64) error {
		exponentiate(logs)
		return fillRow(method, dst, logs)
	})
}

func calibratedDecision[T float32 | float64](m *CalibratedClassifierCVModel, method string, dst []float64, x []T) error {
	return withRowLogs(m, method, x, func(logs []float64) error {
		if len(logs) == 2 {
			logs[0], logs = logs[1]-logs[0], logs[:1]
		}
		return fillRow(method, dst, logs)
	})
}

func fillRow(method string, dst, values []float64) error {
	err := query.Dst(method, len(dst), len(values))
	if err == nil {
		copy(dst, values)
	}
	return err
}

var calibrationScratch = sync.Pool{New: func() any { return new([]float64) }}

// withRowLogs calls use with the logarithms of one row's probabilities, which last only for that call.
func withRowLogs[T float32 | float64](m *CalibratedClassifierCVModel, method string, x []T, use func([]float64) error) error {
	if !m.isFitted() {
		return fmt.Errorf("%s: %w", method, data.ErrNotFitted)
	}
	scratch, classes := calibrationScratch.Get().(*[]float64), len(m.classes)
	defer calibrationScratch.Put(scratch)
	*scratch = slices.Grow((*scratch)[:0], 3*classes)[:3*classes]
	sums, logs, scores := (*scratch)[:classes], (*scratch)[classes:2*classes], (*scratch)[2*classes:]
	for class := range sums {
		sums[class] = math.Inf(-1)
	}
	for _, member := range m.members {
		if err := scoreRow(member, scores[:member.outputs], x); err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		m.accumulate(sums, logs, member, scores)
	}
	normalizeLogs(sums)
	return use(sums)
}

// scoreRow calls the member's row method for the scores that it was calibrated on, in the precision of x.
func scoreRow[T float32 | float64](member calibratedMember, dst []float64, x []T) error {
	x32, is32 := any(x).([]float32)
	x64, _ := any(x).([]float64)
	if member.decision {
		if model, ok := member.model.(interface {
			DecisionFunctionRow32([]float64, []float32) error
		}); ok && is32 {
			return model.DecisionFunctionRow32(dst, x32)
		}
		if model, ok := member.model.(interface{ DecisionFunctionRow(dst, x []float64) error }); ok && !is32 {
			return model.DecisionFunctionRow(dst, x64)
		}
	} else {
		if model, ok := member.model.(interface {
			PredictProbaRow32([]float64, []float32) error
		}); ok && is32 {
			return model.PredictProbaRow32(dst, x32)
		}
		if model, ok := member.model.(interface{ PredictProbaRow(dst, x []float64) error }); ok && !is32 {
			return model.PredictProbaRow(dst, x64)
		}
	}
	return fmt.Errorf("%w: a %T has no row method for its scores", data.ErrInvalidInput, member.model)
}
