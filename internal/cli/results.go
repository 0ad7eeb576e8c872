package cli

import (
	"context"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
)

// What the last step of a model may be able to do.
type (
	multiPredictor interface {
		PredictMulti(context.Context, mat.Matrix) (*mat.Dense, error)
	}
	probaPredictor interface {
		Classes() []int
		PredictProba(context.Context, mat.Matrix) (*mat.Dense, error)
	}
	decisionScorer interface {
		Classes() []int
		DecisionFunction(context.Context, mat.Matrix) (*mat.Dense, error)
	}
	invertible interface {
		InverseTransform(context.Context, mat.Matrix) (*data.Matrix, error)
	}
	namesOutputs  interface{ FeatureNamesOut() []string }
	embedded      interface{ Embedding() *data.Matrix }
	softClusterer interface {
		ApproximatePredict(context.Context, mat.Matrix) (labels []int, probabilities []float64, err error)
	}
)

const clusterColumn = "cluster"

func resultOf(main dataio.Column, extras ...dataio.Column) result {
	return result{main: []dataio.Column{main}, extras: extras}
}

func integers(name string, values []int) dataio.Column {
	return dataio.LabelColumn(name, dataio.Labels{Values: values})
}

func prefixed(prefix string, names []string) (all []string) {
	for _, name := range names {
		all = append(all, prefix+name)
	}
	return all
}

// predictTargets gives a column for each of a regressor's targets.
func predictTargets(ctx context.Context, regressor estimators.Model, x *data.Matrix) (*mat.Dense, error) {
	if several, ok := regressor.(multiPredictor); ok {
		return several.PredictMulti(ctx, x)
	}
	values, err := regressor.(estimators.Predictor[[]float64]).Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(len(values), 1, values), nil
}

// predict, predictProba and decisionFunction take the input of the last step.
func (m *model) predict(ctx context.Context, x *data.Matrix) (result, error) {
	name := "predicted"
	if len(m.names().Targets) == 1 {
		name += "_" + m.names().Targets[0]
	}
	switch last := m.last().model.(type) {
	case estimator.OutlierDetector:
		return detectOutliers(ctx, last, x)
	case softClusterer:
		labels, probabilities, err := last.ApproximatePredict(ctx, x)
		return m.withClusterNames(labels, resultOf(integers(clusterColumn, labels), dataio.FloatColumn("probability", probabilities))), err
	case estimators.Predictor[[]float64]:
		values, err := predictTargets(ctx, m.last().model, x)
		if err != nil {
			return result{}, err
		}
		switch _, count := values.Dims(); count {
		case 1:
			return resultOf(dataio.MatrixColumns([]string{name}, values)), nil
		case len(m.names().Targets):
			return resultOf(dataio.MatrixColumns(prefixed("predicted_", m.names().Targets), values)), nil
		default:
			return resultOf(dataio.VectorColumn(name, values)), nil
		}
	}
	if m.last().task == estimator.DensityEstimation {
		return m.withLogDensities(ctx, x, result{})
	}
	labels, err := m.last().model.(estimators.Predictor[[]int]).Predict(ctx, x)
	if err == nil && m.last().task == estimator.Clustering {
		r, err := m.withLogDensities(ctx, x, resultOf(integers(clusterColumn, labels)))
		return m.withClusterNames(labels, r), err
	}
	return resultOf(dataio.LabelColumn(name, dataio.Labels{Values: labels, Names: m.names().Classes})), err
}

func (m *model) predictProba(ctx context.Context, x *data.Matrix) (result, error) {
	if mixture, ok := m.last().model.(mixtureModel); ok {
		values, err := mixture.PredictProba(ctx, x)
		if err != nil {
			return result{}, err
		}
		return m.byClass("probability_", folds.Range(0, values.RawMatrix().Cols), values), nil
	}
	last := m.last().model.(probaPredictor)
	values, err := last.PredictProba(ctx, x)
	if err != nil {
		return result{}, err
	}
	return m.byClass("probability_", last.Classes(), values), nil
}

func (m *model) decisionFunction(ctx context.Context, x *data.Matrix) (result, error) {
	if detector, ok := m.last().model.(estimator.OutlierDetector); ok {
		_, decisions, err := outlierScores(ctx, detector, x)
		return resultOf(dataio.FloatColumn(decisionColumn, decisions)), err
	}
	last := m.last().model.(decisionScorer)
	values, err := last.DecisionFunction(ctx, x)
	if err != nil {
		return result{}, err
	}
	names := classNames(last.Classes(), m.names().Classes)
	if len(names) == 2 {
		names = names[1:] // only the second has a column
	} else if m.last().spec().OneVsOne {
		names = pairNames(names)
	}
	return resultOf(dataio.MatrixColumns(prefixed("decision_", names), values)), nil
}

func pairNames(names []string) (pairs []string) {
	for i, first := range names {
		pairs = append(pairs, prefixed(first+"_vs_", names[i+1:])...)
	}
	return madeDistinct(pairs)
}

func (m *model) byClass(prefix string, classes []int, values *mat.Dense) result {
	r := resultOf(dataio.MatrixColumns(prefixed(prefix, classNames(classes, m.names().Classes)), values))
	r.array = []dataio.Column{dataio.VectorColumn(prefix, values)}
	return r
}

// trainingResult is what --result holds.
func (m *model) trainingResult(ctx context.Context, x *data.Matrix) (result, error) {
	if detector, ok := m.last().model.(trainingDetector); ok {
		return outlierResult(detector, detector.NegativeOutlierFactor()), nil
	}
	switch last := m.last(); last.task {
	case estimator.Clustering:
		return m.trainingClusters(ctx, x)
	case estimator.Embedding:
		return resultOf(dataio.VectorColumn(last.outputName(), last.model.(embedded).Embedding())), nil
	case estimator.Projection, estimator.Scaling, estimator.Encoding:
		return m.transform(ctx, x)
	case estimator.Regression, estimator.Classification, estimator.OutlierDetection, estimator.DensityEstimation:
		return m.predict(ctx, x)
	default:
		return result{}, fmt.Errorf("%s has no result", last.name)
	}
}

func (m *model) trainingClusters(ctx context.Context, x *data.Matrix) (result, error) {
	last := m.last().model
	clustered, hasLabels := last.(interface{ Labels() []int })
	if !hasLabels {
		return m.predict(ctx, x)
	}
	labels := clustered.Labels()
	r := resultOf(integers(clusterColumn, labels))
	if last, ok := last.(interface{ Probabilities() []float64 }); ok {
		r.extras = append(r.extras, dataio.FloatColumn("probability", last.Probabilities()))
	}
	if last, ok := last.(interface{ OutlierScores() []float64 }); ok {
		r.extras = append(r.extras, dataio.FloatColumn("outlier_score", last.OutlierScores()))
	}
	if last, ok := last.(interface{ CoreSampleIndices() []int }); ok {
		core := make([]int, len(labels))
		for _, row := range last.CoreSampleIndices() {
			core[row] = 1
		}
		r.extras = append(r.extras, integers("core", core))
	}
	r, err := m.withLogDensities(ctx, x, r)
	if err != nil || len(m.steps) == 1 {
		return r, err
	}
	// The embedding that was clustered is saved with the clusters, so that they can be plotted.
	before := m.steps[len(m.steps)-2]
	if _, cols := x.Dims(); before.task == estimator.Embedding || before.task == estimator.Projection && cols == 2 {
		onHost, err := x.ToHost(ctx)
		if err != nil {
			return r, err
		}
		r.extras = append(r.extras, dataio.VectorColumn(before.outputName(), onHost))
	}
	return r, nil
}

func className(label int, classes []string) string {
	if label >= 0 && label < len(classes) {
		return classes[label]
	}
	return strconv.Itoa(label)
}

func classNames(labels []int, classes []string) (names []string) {
	for _, label := range labels {
		names = append(names, className(label, classes))
	}
	return names
}
