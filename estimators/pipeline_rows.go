package estimators

import (
	"fmt"
	"sync"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// The row methods that a step may have.
type (
	rowPredictor[R any]   interface{ PredictRow(x []float64) (R, error) }
	rowPredictor32[R any] interface{ PredictRow32(x []float32) (R, error) }
	rowTransformer        interface{ TransformRow(dst, x []float64) error }
	rowTransformer32      interface{ TransformRow32(dst, x []float32) error }
	rowProbabilities      interface{ PredictProbaRow(dst, x []float64) error }
	rowProbabilities32    interface {
		PredictProbaRow32(dst []float64, x []float32) error
	}
)

// scratch is room for the rows that pass between steps. A pool keeps row methods from allocating.
type scratch struct {
	float64s []float64
	float32s []float32
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// buffer returns n values of a scratch.
func buffer[E matrix.Float](s *scratch, n int) []E {
	values, ok := any(&s.float64s).(*[]E)
	if !ok {
		values = any(&s.float32s).(*[]E)
	}
	if len(*values) < n {
		*values = make([]E, n)
	}
	return (*values)[:n:n]
}

// transformRow calls a step's TransformRow or TransformRow32.
func transformRow[E matrix.Float](step any, dst, x []E) error {
	if x32, ok := any(x).([]float32); ok {
		method, err := withMethod[rowTransformer32](step, "TransformRow32")
		if err != nil {
			return err
		}
		return method.TransformRow32(any(dst).([]float32), x32)
	}
	method, err := withMethod[rowTransformer](step, "TransformRow")
	if err != nil {
		return err
	}
	return method.TransformRow(any(dst).([]float64), any(x).([]float64))
}

// throughRow maps x by every step but the final one, and calls use with the result, which is valid only during that call.
func throughRow[E matrix.Float](j *joint, x []E, use func([]E) error) error {
	switch {
	case j.mismatch != nil:
		return j.mismatch
	case j.cols == 0:
		return valid.Unsupported(fmt.Sprintf("%v: a %T has no FeatureNamesOut to say how many columns it gives", data.ErrInvalidInput, j.first))
	}
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	values := buffer[E](s, j.cols+len(j.link))
	between := values[:j.cols]
	if err := transformRow(j.first, between, x); err != nil {
		return query.ExplainRow(err, j.input.Schema())
	}
	if j.link != nil {
		between = values[j.cols:]
		query.Follow(j.link, between, values)
	}
	if j.next != nil {
		return throughRow(j.next, between, use)
	}
	return query.ExplainRow(use(between), j.lastTakes)
}

// callRow is callLast for one row.
func callRow[Method any, E matrix.Float](j *joint, name string, x []E, call func(Method, []E) error) error {
	err := data.ErrNotFitted
	if j != nil {
		var last Method
		if last, err = withMethod[Method](j.final, name); err == nil {
			err = throughRow(j, x, func(x []E) error { return call(last, x) })
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", "Pipeline."+name, err)
	}
	return nil
}

func predictRow[R any](j *joint, x []float64) (result R, err error) {
	err = callRow(j, "PredictRow", x, func(last rowPredictor[R], x []float64) (err error) {
		result, err = last.PredictRow(x)
		return err
	})
	return result, err
}

func predictRow32[R any](j *joint, x []float32) (result R, err error) {
	err = callRow(j, "PredictRow32", x, func(last rowPredictor32[R], x []float32) (err error) {
		result, err = last.PredictRow32(x)
		return err
	})
	return result, err
}

// PredictRow is Predict for one row, on the calling goroutine, with no log and no allocation. A category in x is its
// position in the model's Schema. The steps before the last need TransformRow.
func (m *PipelineModel[T, M]) PredictRow(x []float64) (int, error) {
	return predictRow[int](m.stepsJoint(), x)
}

// PredictRow32 is PredictRow for float32.
func (m *PipelineModel[T, M]) PredictRow32(x []float32) (int, error) {
	return predictRow32[int](m.stepsJoint(), x)
}

// TransformRow is Transform for one row, and is otherwise as PredictRow. dst has a place for each of FeatureNamesOut.
func (m *PipelineModel[T, M]) TransformRow(dst, x []float64) error {
	return callRow(m.stepsJoint(), "TransformRow", x, func(last rowTransformer, x []float64) error { return last.TransformRow(dst, x) })
}

// TransformRow32 is TransformRow for float32.
func (m *PipelineModel[T, M]) TransformRow32(dst, x []float32) error {
	return callRow(m.stepsJoint(), "TransformRow32", x, func(last rowTransformer32, x []float32) error { return last.TransformRow32(dst, x) })
}

// PredictRow is Predict for one row, on the calling goroutine, with no log and no allocation. A classifier's label is
// a whole number; Go cannot make the result's type depend on Y. A category in x is its position in the model's Schema.
// The steps before the last need TransformRow.
func (m *SupervisedPipelineModel[Y, T, M]) PredictRow(x []float64) (float64, error) {
	if supervisedName[Y]() == classifierName {
		return exactLabel(predictRow[int](m.stepsJoint(), x))
	}
	return predictRow[float64](m.stepsJoint(), x)
}

// PredictRow32 is PredictRow for float32.
func (m *SupervisedPipelineModel[Y, T, M]) PredictRow32(x []float32) (float64, error) {
	if supervisedName[Y]() == classifierName {
		return exactLabel(predictRow32[int](m.stepsJoint(), x))
	}
	return predictRow32[float64](m.stepsJoint(), x)
}

func exactLabel(label int, err error) (float64, error) {
	if wide := int64(label); wide > 1<<53 || wide < -1<<53 {
		return 0, fmt.Errorf("Pipeline.PredictRow: %w: the label %d is too large for a float64; use Predict", data.ErrInvalidInput, label)
	}
	return float64(label), err
}

// PredictProbaRow is PredictProba for one row, and is otherwise as PredictRow. dst has a place for each of Classes.
func (m *SupervisedPipelineModel[Y, T, M]) PredictProbaRow(dst, x []float64) error {
	return callRow(m.stepsJoint(), "PredictProbaRow", x, func(last rowProbabilities, x []float64) error { return last.PredictProbaRow(dst, x) })
}

// PredictProbaRow32 is PredictProbaRow for float32.
func (m *SupervisedPipelineModel[Y, T, M]) PredictProbaRow32(dst []float64, x []float32) error {
	return callRow(m.stepsJoint(), "PredictProbaRow32", x, func(last rowProbabilities32, x []float32) error { return last.PredictProbaRow32(dst, x) })
}

// DecisionFunctionRow is DecisionFunction for one row, and is otherwise as PredictRow.
func (m *SupervisedPipelineModel[Y, T, M]) DecisionFunctionRow(dst, x []float64) error {
	type method interface{ DecisionFunctionRow(dst, x []float64) error }
	return callRow(m.stepsJoint(), "DecisionFunctionRow", x, func(last method, x []float64) error { return last.DecisionFunctionRow(dst, x) })
}

// DecisionFunctionRow32 is DecisionFunctionRow for float32.
func (m *SupervisedPipelineModel[Y, T, M]) DecisionFunctionRow32(dst []float64, x []float32) error {
	type method interface {
		DecisionFunctionRow32(dst []float64, x []float32) error
	}
	return callRow(m.stepsJoint(), "DecisionFunctionRow32", x, func(last method, x []float32) error { return last.DecisionFunctionRow32(dst, x) })
}
