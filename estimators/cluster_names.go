package estimators

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// NameClusters returns a copy of a clusterer, or of a pipeline that ends in one, that remembers a name for each cluster, from label 0.
// The names are saved with it. [ClusterNames] gives them back, and a [RecordModel] answers with them, so they must all differ.
// Noise takes no name. A later PartialFit gives a model that has none.
func NameClusters[M Model](model M, names []string) (named M, err error) {
	var encoded []byte
	if err = checkClusterNames(model, names); err == nil {
		encoded, err = marshalAt(0, model) // models never change, so the names go to a copy
	}
	if err == nil {
		named, err = decode[M](0, encoded)
	}
	if err != nil {
		return named, fmt.Errorf("NameClusters: %w", err)
	}
	last := clustererOf(named)
	remembered := estimator.NamesOf(last)
	remembered.Classes = slices.Clone(names)
	*estimator.Describe(last).Names = &remembered
	return named, nil
}

// ClusterNames returns the name of each cluster, from label 0, that [NameClusters] or the command gave a model. It is nil if they have none.
func ClusterNames(model any) []string {
	if last := clustererOf(model); last != nil {
		return slices.Clone(estimator.NamesOf(last).Classes)
	}
	return nil
}

// clustererOf returns a model's last step if that is one of the library's clusterers, and otherwise nil.
func clustererOf(model any) estimator.Model {
	if _, last := endsOf(model); last != nil && last.NFeaturesIn() > 0 && estimator.Describe(last).Task == estimator.Clustering {
		return last
	}
	return nil
}

func checkClusterNames(model any, names []string) error {
	if err := checkFitted("given", model); err != nil {
		return err
	}
	clusters := 0
	switch last := clustererOf(model).(type) {
	case nil:
		return fmt.Errorf("%w: a %T is not one of the library's clusterers", data.ErrInvalidInput, finalStep(model))
	case interface{ NComponents() int }:
		clusters = last.NComponents()
	case interface{ ClusterCenters() *mat.Dense }: // whose labels may be those of one batch
		clusters, _ = last.ClusterCenters().Dims()
	case interface{ Labels() []int }:
		clusters = slices.Max(append(last.Labels(), Noise)) + 1
	}
	switch {
	case len(names) != clusters:
		return &data.ShapeError{What: "number of names", Got: len(names), Want: clusters}
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names):
		return fmt.Errorf("%w: two clusters have the same name", data.ErrInvalidInput)
	case slices.ContainsFunc(names, func(name string) bool { return !utf8.ValidString(name) }):
		return fmt.Errorf("%w: a name is not UTF-8, so it could not be saved", data.ErrInvalidInput)
	default:
		return nil
	}
}
