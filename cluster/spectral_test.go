package cluster_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func ExampleSpectralClustering() {
	// Two rings, one inside the other, which k-means cannot part.
	x := mat.NewDense(40, 2, nil)
	for i := range 40 {
		radius, angle := float64(1+2*(i%2)), float64(i)*math.Pi/20
		x.SetRow(i, []float64{radius * math.Cos(angle), radius * math.Sin(angle)})
	}
	model, err := cluster.SpectralClustering{NClusters: 2, Gamma: 2, AssignLabels: cluster.AssignClusterQR}.Fit(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Labels()[:8], model.Converged())
	// Output: [1 0 1 0 1 0 1 0] true
}

var assignments = []cluster.Assignment{cluster.AssignKMeans, cluster.AssignDiscretize, cluster.AssignClusterQR}

func TestSpectralReferenceCases(t *testing.T) {
	reference.Run(t, "spectral_clustering.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			NClusters    int                `json:"n_clusters"`
			NComponents  int                `json:"n_components"`
			NNeighbors   int                `json:"n_neighbors"`
			Affinity     data.Affinity      `json:"affinity"`
			Gamma        float64            `json:"gamma"`
			AssignLabels cluster.Assignment `json:"assign_labels"`
		}
		c.Decode(t, &p)
		if p.AssignLabels == "" && strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) {
			t.Skip("ten runs of k-means are slow on the stand-in")
		}
		model, err := cluster.SpectralClustering{
			NClusters: p.NClusters, NComponents: p.NComponents, NNeighbors: p.NNeighbors, Affinity: p.Affinity, Gamma: p.Gamma, AssignLabels: p.AssignLabels,
		}.Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		require.True(t, model.Converged())
		return reference.Results{"labels": reference.Numbers(model.Labels()), "eigenvalues": model.Eigenvalues()}, nil
	})
}

// requireSpectralGroups fits with each way to assign labels, and checks the first rows' clusters.
func requireSpectralGroups(ctx context.Context, t *testing.T, s cluster.SpectralClustering, x mat.Matrix, want []int) (model *cluster.SpectralClusteringModel) {
	t.Helper()
	for _, s.AssignLabels = range assignments {
		var err error
		model, err = s.Fit(ctx, x)
		require.NoError(t, err)
		require.True(t, model.Converged())
		require.NoError(t, reference.Rule{Compare: "partition"}.Check(reference.Numbers(model.Labels()[:len(want)]), reference.Numbers(want)), s.AssignLabels)
	}
	return model
}

// islands returns groups of these sizes along a line, far apart, beside a constant column. It also returns each row's group.
func islands(sizes ...int) (x *mat.Dense, groups []int) {
	var values []float64
	for group, size := range sizes {
		for i := range size {
			values, groups = append(values, 1e6+100*float64(group)+float64(i)/float64(size), 7), append(groups, group)
		}
	}
	return mat.NewDense(len(groups), 2, values), groups
}

func TestSpectralOfDisconnectedGraphs(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, groups := islands(6, 20, 5, 9)
		s := cluster.SpectralClustering{NClusters: 4, Affinity: data.NearestNeighborsAffinity, NNeighbors: 4, NInit: 1}
		model := requireSpectralGroups(ctx, t, s, x, groups)
		assert.Equal(t, make([]float64, 4), model.Eigenvalues())
		assert.Zero(t, model.NIter())

		s.NClusters = 3 // The largest stand alone, and the others go together.
		together := slices.Concat(groups[:26], make([]int, 5), groups[31:])
		requireSpectralGroups(ctx, t, s, x, together)
	})
}

func TestSpectralCutsWithinAComponent(t *testing.T) {
	x, groups := islands(5, 40)
	groups = slices.Concat(groups[:25], slices.Repeat([]int{2}, 20))
	for i := 25; i < 45; i++ {
		x.Set(i, 0, x.At(i, 0)+0.02)
	}
	model := requireSpectralGroups(gputest.CPU(t), t, cluster.SpectralClustering{NClusters: 3, Affinity: data.NearestNeighborsAffinity, NNeighbors: 4}, x, groups)
	assert.Equal(t, []float64{0, 0}, model.Eigenvalues()[:2])
	assert.Positive(t, model.Eigenvalues()[2])
}

func TestSpectralWhereRBFWeightsUnderflow(t *testing.T) {
	ctx := gputest.CPU(t)
	x, groups := islands(6, 20, 5, 9, 1)
	requireSpectralGroups(ctx, t, cluster.SpectralClustering{NClusters: 4}, x, groups[:40]) // and an isolated row

	// With more components than clusters, none is cut.
	model, err := cluster.SpectralClustering{NClusters: 2}.Fit(ctx, x)
	require.NoError(t, err)
	for row, label := range model.Labels() {
		assert.Equal(t, model.Labels()[slices.Index(groups, groups[row])], label)
	}

	// An outlier whose degree is 1e-70 goes with its nearest rows, and takes no cluster from the others.
	x, groups = islands(10, 10, 1)
	for row, group := range groups {
		x.Set(row, 0, x.At(row, 0)-[]float64{0, 97, 184}[group])
	}
	requireSpectralGroups(ctx, t, cluster.SpectralClustering{NClusters: 2}, x, append(groups[:20], 1))
}

func TestSpectralOfCopiesAndTinyInputs(t *testing.T) {
	ctx := gputest.CPU(t)
	copies := mat.NewDense(36, 1, slices.Repeat([]float64{0, 2, 5}, 12))
	for _, affinity := range []data.Affinity{data.RBFAffinity, data.NearestNeighborsAffinity} {
		s := cluster.SpectralClustering{NClusters: 3, Affinity: affinity}
		requireSpectralGroups(ctx, t, s, copies, slices.Repeat([]int{0, 1, 2}, 12))

		s.NClusters = 1
		requireSpectralGroups(ctx, t, s, mat.NewDense(12, 2, nil), make([]int, 12))

		s.NClusters, s.NNeighbors = 2, 2
		requireSpectralGroups(ctx, t, s, mat.NewDense(2, 1, []float64{0, 1}), []int{0, 1})
	}
}

func TestSpectralOfSparseWeightsOfAnyScale(t *testing.T) {
	// Two triangles and a weak bridge, with each edge given once.
	from, to := []int{0, 0, 1, 3, 3, 4, 2}, []int{1, 2, 2, 4, 5, 5, 3}
	s, want := cluster.SpectralClustering{NClusters: 2, Affinity: data.PrecomputedAffinity, NInit: 1}, []int{0, 0, 0, 1, 1, 1}
	for _, unit := range []float64{1e-200, 1, 1e140} {
		x, err := data.FromTriplets(6, 6, from, to, append(slices.Repeat([]float64{unit}, 6), unit/10))
		require.NoError(t, err)
		requireSpectralGroups(gputest.CPU(t), t, s, x, want)
		if unit == 1 {
			ctx := gputest.GPU(t)
			requireSpectralGroups(ctx, t, s, onDevice(ctx, t, x), want)
			requireSpectralGroups(ctx, t, s, onDevice(ctx, t, mat.DenseCopyOf(x)), want)
		}
	}
}

func TestSpectralLabelsAgreeBetweenBackEnds(t *testing.T) {
	rows := 20_000
	if !gputest.Large(t) {
		rows = 60
	}
	x := reference.InPrecision(t, blobs(3, rows, 6, 9), true)
	for _, s := range []cluster.SpectralClustering{{Affinity: data.NearestNeighborsAffinity}, {Gamma: 0.02}} {
		s.NClusters, s.NInit = 12, 2
		want, err := s.Fit(gputest.CPU(t), x)
		require.NoError(t, err)
		got, err := s.Fit(gputest.GPU(t), x)
		require.NoError(t, err)
		require.True(t, got.Converged())
		require.Equal(t, want.Labels(), got.Labels())
		require.Equal(t, want.Eigenvalues(), got.Eigenvalues())
	}
}

func TestSpectralRefuses(t *testing.T) {
	x, _ := islands(3, 3)
	for cause, s := range map[string]cluster.SpectralClustering{
		"NClusters":                {},
		"NComponents":              {NClusters: 2, NComponents: 7},
		"gives a cluster for each": {NClusters: 2, NComponents: 3, AssignLabels: cluster.AssignClusterQR},
		"NNeighbors":               {NClusters: 2, Affinity: data.NearestNeighborsAffinity},
	} {
		_, err := s.Fit(gputest.CPU(t), x)
		expect.Invalid(t, err, cause)
	}
}
