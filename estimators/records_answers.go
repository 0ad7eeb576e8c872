package estimators

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

func (m *RecordModel) predictRow(x []float64) (p Prediction, err error) {
	switch final := m.final.(type) {
	case interface {
		estimator.OutlierDetector
		rowScorer
	}:
		score, err := final.ScoreSamplesRow(x)
		return m.scored(score, final), err
	case rowPredictor[int]:
		if p.Label, err = final.PredictRow(x); err != nil || m.classes == nil {
			return m.labelled(p.Label, nil), err
		}
		probabilities := make([]float64, len(m.classes))
		method, err := withMethod[rowProbabilities](final, "PredictProbaRow")
		if err == nil {
			err = method.PredictProbaRow(probabilities, x)
		}
		// The library's models have a row form of each query, so they have no probabilities at all. A user's may have them for a matrix.
		if _, own := final.(estimator.Model); own && errors.Is(err, errors.ErrUnsupported) {
			return m.labelled(p.Label, nil), nil
		}
		return m.labelled(p.Label, probabilities), err
	case interface {
		NTargets() int
		PredictMultiRow(dst, x []float64) error
	}:
		p.Values = make([]float64, final.NTargets())
		return p, final.PredictMultiRow(p.Values, x)
	case rowPredictor[float64]:
		value, err := final.PredictRow(x)
		return Prediction{Values: []float64{value}}, err
	default:
		return p, errors.ErrUnsupported
	}
}

func (m *RecordModel) predictMatrix(ctx context.Context, x *Matrix) (p Prediction, err error) {
	if detector, ok := m.final.(estimator.OutlierDetector); ok {
		scorer, err := withMethod[sampleScorer](m.final, "ScoreSamples")
		if err != nil {
			return p, err
		}
		scores, err := scorer.ScoreSamples(ctx, x)
		if err != nil {
			return p, err
		}
		return m.scored(scores[0], detector), nil
	}
	if regressor, ok := m.final.(Predictor[[]float64]); ok {
		p.Values, err = regressor.Predict(ctx, x)
		return p, err
	}
	predictor, err := withMethod[Predictor[[]int]](m.final, "Predict")
	if err != nil {
		return p, err
	}
	labels, err := predictor.Predict(ctx, x)
	if err != nil {
		return p, err
	}
	if classifier, ok := m.final.(probabilityPredictor); ok && m.classes != nil {
		if all, err := classifier.PredictProba(ctx, x); !errors.Is(err, errors.ErrUnsupported) {
			if err != nil {
				return p, err
			}
			return m.labelled(labels[0], mat.Row(nil, 0, all)), nil
		}
	}
	return m.labelled(labels[0], nil), nil
}

// densityOfRow is the answer of a density model, to which a mixture adds that of a clusterer.
func (m *RecordModel) densityOfRow(x []float64) (p Prediction, err error) {
	density, err := withMethod[rowScorer](m.final, "ScoreSamplesRow")
	if _, clusters := m.final.(Predictor[[]int]); err == nil && clusters {
		p, err = m.predictRow(x)
	}
	if err == nil {
		p.Score, err = density.ScoreSamplesRow(x)
	}
	p.Score = max(p.Score, -math.MaxFloat64)
	return p, err
}

func (m *RecordModel) densityOfMatrix(ctx context.Context, x *Matrix) (p Prediction, err error) {
	scores, err := m.final.(sampleScorer).ScoreSamples(ctx, x)
	if err != nil {
		return p, err
	}
	if _, clusters := m.final.(Predictor[[]int]); clusters {
		p, err = m.predictMatrix(ctx, x)
	}
	p.Score = max(scores[0], -math.MaxFloat64)
	return p, err
}

func (m *RecordModel) scored(score float64, detector estimator.OutlierDetector) Prediction {
	p := m.labelled(estimator.OutlierLabel(score-detector.Offset()), nil)
	p.Score = score
	return p
}

func (m *RecordModel) labelled(label int, probabilities []float64) Prediction {
	p := Prediction{Label: label, ClassName: m.classText(label)}
	if len(probabilities) > 0 && len(probabilities) == len(m.classes) {
		p.Probabilities = make(map[string]float64, len(m.classes))
		for i, text := range m.classes {
			p.Probabilities[text] = probabilities[i]
		}
	}
	return p
}

func (m *RecordModel) transformRow(x []float64) ([]float64, error) {
	if m.outputs == 0 {
		return nil, errors.ErrUnsupported
	}
	output := make([]float64, m.outputs)
	return output, transformRow(m.final, output, x)
}

func (m *RecordModel) transformMatrix(ctx context.Context, x *Matrix) (output []float64, err error) {
	transformer, err := withMethod[Transformer](m.final, "Transform")
	if err == nil {
		err = withTransformed(ctx, transformer, x, func(mapped *Matrix) (err error) {
			output, err = data.ToSlice[float64](ctx, mapped)
			return err
		})
	}
	return output, err
}
