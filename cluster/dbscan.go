package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// DBSCAN is the settings of density-based clustering at one distance. The zero value is scikit-learn's
// default.
//
// It stores no neighbourhoods, and the same input gives the same labels on every back end.
type DBSCAN struct {
	// Eps is the greatest distance at which two rows are neighbours. Zero means 0.5.
	Eps float64
	// MinSamples is the number of neighbours, or their total weight, that makes a core row. A row is its
	// own neighbour. Zero means 5.
	MinSamples int
	// Metric is how distance is measured: any but the inner product. Empty means [data.Euclidean].
	Metric data.Metric
}

// DBSCANModel is the result of [DBSCAN.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies.
type DBSCANModel struct {
	settings       DBSCAN
	labels, cores  []int32
	cols, clusters int
	placement      accel.Placement
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *DBSCANModel) Settings() DBSCAN { return query.OrZero(m).settings }

// Labels returns the cluster of each row, or [Noise]. Clusters are numbered in the order of their first
// core rows, and a row that borders on several is in the first.
func (m *DBSCANModel) Labels() []int { return parallel.Widen(query.OrZero(m).labels) }

// CoreSampleIndices returns the core rows, in increasing order.
func (m *DBSCANModel) CoreSampleIndices() []int { return parallel.Widen(query.OrZero(m).cores) }

// NClusters returns the number of clusters.
func (m *DBSCANModel) NClusters() int { return query.OrZero(m).clusters }

// NFeaturesIn returns the number of columns that the model was fitted to.
func (m *DBSCANModel) NFeaturesIn() int { return query.OrZero(m).cols }

// Placement returns where the model was fitted, and why.
func (m *DBSCANModel) Placement() accel.Placement { return query.OrZero(m).placement }

func (d DBSCAN) resolve() (DBSCAN, ops.Metric, error) {
	metric, err := densityMetric(d.Metric)
	return DBSCAN{cmp.Or(d.Eps, 0.5), cmp.Or(d.MinSamples, 5), metric.Name()}, metric,
		cmp.Or(err, setting.NotNegative("Eps", &d.Eps), setting.Count("MinSamples", d.MinSamples))
}

// Fit clusters the rows of x. It takes [data.WithWeights] and [data.WithProgress].
func (d DBSCAN) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*DBSCANModel, error) {
	const method = "DBSCAN.Fit"
	m, err := d.fit(ctx, method, x, data.Options(opts...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return m, nil
}

func (d DBSCAN) fit(ctx context.Context, method string, x mat.Matrix, given data.FitOptions) (*DBSCANModel, error) {
	if err := ranks.Refuse(given); err != nil {
		return nil, err
	}
	input, err := data.FromMatrix(x)
	if err != nil {
		return nil, err
	}
	shape := matrix.Of(input).Shape()
	d, metric, err := d.resolve()
	if err == nil {
		_, err = ops.NewWeights(given.Weights, shape.Rows)
	}
	if err != nil {
		return nil, err
	}
	m, limit := &DBSCANModel{settings: d, cols: shape.Cols}, metric.Limit(d.Eps)
	masses, need := d.masses(given.Weights)
	m.placement, err = backend.RunDensity(ctx, method, input, metric, densityWork(shape, metric, d.MinSamples, 2), func(rows ops.Density) error {
		const stage, steps = "searching", 3
		core, err := rows.CorePoints(limit, masses, need)
		if err != nil {
			return err
		}
		given.Report(stage, 1, steps)
		m.cores = ops.ActiveRows(core)
		roots, err := connect(ctx, rows, limit, core)
		if err != nil {
			return err
		}
		given.Report(stage, 2, steps)
		if m.labels = roots; len(m.cores) > 0 && len(m.cores) < shape.Rows {
			if m.labels, err = rows.MinComponents(limit, roots); err != nil {
				return err
			}
		}
		given.Report(stage, steps, steps)
		return m.number(ctx)
	})
	return m, err
}

// masses turns weights into integers, whose sums do not depend on order. They keep 62 bits of MinSamples,
// and a sum that float64 would round up to that is enough.
func (d DBSCAN) masses(weights []float64) (masses []uint64, need uint64) {
	if weights == nil {
		return nil, min(uint64(d.MinSamples), 1<<62)
	}
	target, shift := float64(d.MinSamples), 62-bits.Len(uint(d.MinSamples))
	scale := math.Ldexp(1, shift)
	masses = make([]uint64, len(weights))
	for row, w := range weights {
		masses[row] = uint64(math.Ceil(min(w, target) * scale))
	}
	return masses, uint64(target*scale) - uint64((target-math.Nextafter(target, 0))/2*scale)
}

// connect returns for each core row the lowest that it is connected to. The others are untagged.
//
// Where neighbourhoods are large, a link or two from each row joins nearly all that will be joined, and
// searches pass over what is joined already. The largest set need not search at all: every link to it
// is seen from its other end.
func connect(ctx context.Context, rows ops.Density, limit float64, core []bool) ([]int32, error) {
	const hastyRounds = 3
	n := len(core)
	forest, tags, sizes := make(unionfind.Sets, n), make([]int32, n), make([]int32, n)
	pending, asked := slices.Clone(core), make([]bool, n)
	err := eachRow(ctx, n, func(row int) { forest[row], tags[row] = int32(row), ops.NoComponent })
	for round := 0; err == nil; round++ {
		err = eachRow(ctx, n, func(row int) {
			if sizes[row] = 0; core[row] {
				tags[row] = forest.Find(int32(row))
			}
		})
		largest := int32(0)
		for _, tag := range tags {
			if tag != ops.NoComponent {
				if sizes[tag]++; sizes[tag] > sizes[largest] {
					largest = tag
				}
			}
		}
		for row, tag := range tags {
			asked[row] = pending[row] && tag != largest
		}
		if err != nil || round > hastyRounds || !slices.Contains(asked, true) {
			break
		}
		err = rows.UnionNeighbors(limit, tags, asked, forest, round < hastyRounds)
		for row, tag := range tags {
			pending[row] = asked[row] || pending[row] && tag == largest
		}
	}
	return tags, err
}

// number turns labels that are each cluster's lowest core row into counts from zero.
func (m *DBSCANModel) number(ctx context.Context) error {
	var roots []int32
	for _, row := range m.cores {
		if m.labels[row] == row {
			roots = append(roots, row)
		}
	}
	m.clusters = len(roots)
	return eachRow(ctx, len(m.labels), func(row int) {
		if number, found := slices.BinarySearch(roots, m.labels[row]); found {
			m.labels[row] = int32(number)
		}
	})
}
