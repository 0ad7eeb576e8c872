// Package imported is what package importer hands to the models of package ensemble, which thus links no parser.
package imported

import "github.com/gpuaccel/gpuaccel/internal/ops"

// Model is another library's model, in this one's terms.
type Model struct {
	Origin
	Ensemble ops.Ensemble
	Link     ops.Link
	Cols     int
	Gains    []float64 // of the splits on each column
	Classes  []int     // nil for a regressor
}

// Origin says where a model came from.
type Origin struct {
	Source    string // such as "XGBoost 3.2.0"
	Objective string // in that library's words
	// Iterations is the boosting rounds that were imported, which are the first of the file's FileIterations.
	Iterations, FileIterations int
}
