// Package catalog lists every estimator, for Load, the command and the manual. A program that uses it links them all.
package catalog

import (
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
)

// New returns a zero model of the estimator that a file names.
func New(name string) (estimator.Model, error) {
	for _, m := range All() {
		if estimator.Describe(m).Name == name {
			return m, nil
		}
	}
	if name == modelfile.Collection {
		return nil, errors.New("it holds a collection of vectors, not a model; open it with neighbors.LoadCollection")
	}
	return nil, fmt.Errorf("%w: it holds a %.40q model, which this release does not have; upgrade gpuaccel", modelfile.ErrNewer, name)
}
