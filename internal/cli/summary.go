package cli

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// What a model may be able to tell of its fit.
type (
	iterative interface {
		NIter() int
		Converged() bool
	}
	centroids       interface{ Inertia() float64 }
	densityClusters interface {
		NClusters() int
		Labels() []int
	}
	components interface {
		NComponents() int
		ExplainedVarianceRatio() []float64
	}
	crossValidated interface{ Alpha() float64 }
	supportVectors interface{ Support() []int }
	graphBased     interface{ ApproximateNeighbors() bool }
	boosted        interface {
		NIter() int
		ValidationScore() []float64
	}
)

// usualScores names what a model's Score method gives.
var usualScores = map[estimator.Task]string{estimator.Regression: "r2", estimator.Classification: "accuracy"}

// summary is the few facts that tell how a fit went.
func summary(m estimator.Model) (fields []field) {
	if m, ok := m.(iterative); ok && (m.NIter() > 0 || !m.Converged()) {
		fields = []field{{"iterations", m.NIter()}, {"converged", map[bool]string{true: "yes", false: "no"}[m.Converged()]}}
	}
	switch m := m.(type) {
	case centroids:
		fields = append(fields, field{"inertia", m.Inertia()})
	case *cluster.AgglomerativeClusteringModel:
		fields = append(fields, field{"clusters", m.NClusters()})
	case densityClusters:
		labels := m.Labels()
		rows := len(labels)
		noise := rows - len(slices.DeleteFunc(labels, func(label int) bool { return label == cluster.Noise }))
		fields = append(fields, field{"clusters", m.NClusters()}, field{"noise", fmt.Sprintf("%s (%.1f%%)", wording.Count(noise, "row"), 100*float64(noise)/float64(rows))})
	case components:
		fields = append(fields, field{"components", m.NComponents()})
		if ratios := m.ExplainedVarianceRatio(); ratios != nil {
			fields = append(fields, field{"variance kept", fmt.Sprintf("%.1f%%", 100*floats.Sum(ratios))})
		}
	case covarianceModel:
		fields = append(fields, field{"rank", m.Rank()})
		if shrunk, ok := m.(interface{ Shrinkage() float64 }); ok {
			fields = append(fields, field{"shrinkage", shrunk.Shrinkage()})
		}
	case supportVectors:
		fields = append(fields, field{"support vectors", len(m.Support())})
	case crossValidated:
		fields = append(fields, field{"alpha chosen", m.Alpha()})
	case *neighbors.NearestNeighborsModel:
		if m.Settings().Recall > 0 {
			fields = append(fields, field{"recall", fmt.Sprintf("%.4f at %s", m.MeasuredRecall(), wording.Count(m.Settings().NNeighbors, "neighbour"))})
		}
	case spectralModel:
		fields = append(fields, spectralSummary(m)...)
	case graphBased:
		fields = append(fields, field{"neighbours", map[bool]string{true: "approximate", false: "exact"}[m.ApproximateNeighbors()]})
	case boosted:
		fields = append(fields, field{"iterations", m.NIter()})
		if scores := m.ValidationScore(); scores != nil {
			fields = append(fields, field{"loss", fmt.Sprintf("%.4g on the held-out rows", -scores[len(scores)-1])})
		}
	}
	if m, ok := m.(interface{ KLDivergence() float64 }); ok {
		fields = append(fields, field{"KL divergence", fmt.Sprintf("%.4f", m.KLDivergence())})
	}
	if score := attributeOf(m, "oob_score"); score != nil {
		fields = append(fields, field{"out of bag", fmt.Sprintf("%s %.4f", usualScores[estimator.Describe(m).Task], score)})
	}
	return append(fields, encodingSummary(m)...)
}

// encodingSummary is how many columns an encoder gives, and any report that it has of them.
func encodingSummary(m estimator.Model) (fields []field) {
	spec := estimator.Describe(m)
	if spec.Task != estimator.Encoding {
		return nil
	}
	if named, ok := m.(namesOutputs); ok {
		fields = append(fields, field{"gives", wording.Count(len(named.FeatureNamesOut()), "column")})
	}
	for _, a := range spec.State {
		if a.Show != nil && linesOf(a.Show()) != nil {
			fields = append(fields, field{a.Name, a.Show()})
		}
	}
	return fields
}

// quality scores a step on its training rows, where that costs little compared with the fit.
func quality(ctx context.Context, step fitted, x *data.Matrix, t *training) []field {
	const sampleSize = 1000
	s := scoring{ctx: ctx, step: step, x: x, input: x, y: t.y, weights: t.weights, sampleSize: sampleSize}
	alone, name, scope := &model{steps: []fitted{step}}, "", "on the training rows"
	switch _, searches := step.model.(searcher); {
	case searches: // its fit is only a copy, and a score would be a whole search
	case usualScores[step.task] != "":
		name = usualScores[step.task]
	case step.task == estimator.OutlierDetection && lastStepIs[estimator.OutlierDetector](alone):
		name = "outlier_share"
		if detector, ok := step.model.(trainingDetector); ok {
			s.decisions = decisionsOf(detector, detector.NegativeOutlierFactor())
		}
	case lastStepIs[mixtureModel](alone):
		name = "bic"
	case step.task == estimator.Embedding:
		rows, _ := x.Dims()
		name, scope, s.mapped = "trustworthiness", fmt.Sprintf("on %d rows", min(rows, sampleSize)), step.model.(embedded).Embedding()
	}
	if name == "" {
		return nil
	}
	measure := (*scoring).trustworthiness // of an embedding, which need not be able to map new rows
	if s.mapped == nil {
		measure = alone.metricNamed(name).measure
	}
	value, err := measure(&s)
	if err != nil { // such as too few rows, which is no fault of the fit
		return nil
	}
	return []field{{name, fmt.Sprintf("%.4f %s", value, scope)}}
}
