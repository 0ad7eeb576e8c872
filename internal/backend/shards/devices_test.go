package shards_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

var unequal = standin.Machine{Version: 12090, Devices: []standin.Device{
	{Memory: 300 << 20, Capability: 89}, {Memory: 100 << 20, Capability: 80}, {Memory: 200 << 20, Capability: 75},
}}

func onUnequal(t *testing.T) (*standin.Driver, context.Context) {
	quiet(t)
	driver := gputest.StandIn(t, unequal)
	return driver, accel.WithDevices(gputest.GPU(t))
}

// splits checks a fit against the CPU's, and what its placement says.
func (e estimator) splits(ctx context.Context, t *testing.T, s sample, detail string) {
	t.Helper()
	got, err := e.fit(ctx, s)
	e.matches(t, e.alone(t, s), []answer{got}, err)
	assert.Equal(t, accel.GPU, got.placement.Backend, e.name)
	assert.Equal(t, detail, got.placement.Detail, e.name)
}

func TestSparseRowsAreSharedByStoredValues(t *testing.T) {
	x, err := data.FromCSR(5, 8, []int{0, 8, 9, 9, 11, 12}, []int{0, 1, 2, 3, 4, 5, 6, 7, 3, 0, 7, 2}, []float64{2, 2, 2, 2, 2, 2, 2, 2, 4, -1, 8, 1})
	require.NoError(t, err)
	m, scaled, err := preprocessing.MaxAbsScaler{}.FitTransform(accel.WithDevices(gputest.GPU(t), 0, 0), x)
	require.NoError(t, err)
	assert.Equal(t, "rows: 1 on GPU 0, 4 on GPU 0", m.Placement().Detail)
	require.True(t, scaled.IsSparse())
	offsets, _, values, err := data.ToCSR[float64](t.Context(), scaled)
	require.NoError(t, err)
	assert.Equal(t, []int{0, 8, 9, 9, 11, 12}, offsets)
	assert.Equal(t, []float64{1, 1, 1, 0.5, 1, 1, 1, 0.25, 1, -0.5, 1, 0.5}, values)
}

func TestOneDeviceListedTwice(t *testing.T) {
	ctx, list, samples := accel.WithDevices(gputest.GPU(t), 0, 0), few, []sample{draw(70, 3).weighted(), draw(12, 15)}
	if gputest.Thorough(t) {
		list = all
	}
	if gputest.Large(t) {
		large := draw(300_000, 24)
		large.isFloat32 = true
		samples = append(samples, draw(50_000, 7).weighted(), draw(100, 250))
		for _, e := range []estimator{kmeans("KMeans", cluster.KMeans{NClusters: 200, MaxIter: 5}), ridgeCV, logistic} {
			e.splits(ctx, t, large, "rows: 150000 on GPU 0, 150000 on GPU 0")
		}
	}
	for _, s := range samples {
		for _, e := range list {
			e.splits(ctx, t, s, fmt.Sprintf("rows: %d on GPU 0, %[1]d on GPU 0", len(s.y)/2))
		}
	}
}

func TestRowsAreSharedByMemory(t *testing.T) {
	_, ctx := onUnequal(t)
	s := draw(60, 2)
	for _, e := range []estimator{stranded, pipeline} {
		e.splits(ctx, t, s, "rows: 30 on GPU 0, 10 on GPU 1, 20 on GPU 2")
	}
	ridge.splits(accel.WithDevices(ctx, 2, 1, 2), t, s, "rows: 20 on GPU 2, 20 on GPU 1, 20 on GPU 2")
	ridge.splits(accel.WithDevices(ctx, 1), t, s, "")
	ridge.splits(accel.WithDevice(ctx, 1), t, s, "")
	for _, e := range []estimator{kmeans("KMeans", cluster.KMeans{NClusters: 2}), ridge, minMax} {
		e.splits(ctx, t, draw(2, 2), "rows: 1 on GPU 0, 1 on GPU 2")
	}
	minMax.splits(ctx, t, draw(1, 2), "rows: 1 on GPU 0")
}

func TestTheEnvironmentListsDevices(t *testing.T) {
	onUnequal(t)
	ctx, s := gputest.GPU(t), draw(60, 2)
	for value, detail := range map[string]string{" ALL": "rows: 30 on GPU 0, 10 on GPU 1, 20 on GPU 2", "1, 0": "rows: 15 on GPU 1, 45 on GPU 0", "2": ""} {
		t.Setenv("GPUACCEL_DEVICES", value)
		ridge.splits(ctx, t, s, detail)
		ridge.splits(accel.WithDevice(ctx, 0), t, s, "")
	}
	for _, value := range []string{"0,7", "0,,1", "-1", "some"} {
		t.Setenv("GPUACCEL_DEVICES", value)
		_, err := ridge.fit(ctx, s)
		expectReason(t, accel.NoDevice, err, value)
	}
}

func TestQueriesSplit(t *testing.T) {
	_, ctx := onUnequal(t)
	s := draw(60, 2)
	s.isFloat32 = true
	m, err := cluster.KMeans{NClusters: 3}.Fit(onCPU(), s.x())
	require.NoError(t, err)
	ask := func(ctx context.Context) []any {
		labels, labelsErr := m.Predict(ctx, s.x())
		distances, distancesErr := m.Transform(ctx, s.x())
		score, err := m.Score(ctx, s.x(), data.WithWeights(s.weighted().weights))
		require.NoError(t, errors.Join(labelsErr, distancesErr, err))
		return []any{labels, flat(distances), distances.IsFloat32(), score}
	}
	var profile accel.Profile
	assert.Equal(t, ask(onCPU()), ask(accel.WithProfile(ctx, &profile)))
	assert.Len(t, profile.Methods(), 3)
	s.values[2*50+1] = math.Inf(1)
	_, err = m.Predict(ctx, s.x())
	assert.ErrorContains(t, err, "row 50, column 1")
}

func TestSomeCallsUseOneDevice(t *testing.T) {
	_, ctx := onUnequal(t)
	ctx, s := accel.WithDevices(ctx, 2, 0), draw(30, 2)
	m, err := cluster.MiniBatchKMeans{NClusters: 2, MaxIter: 1}.Fit(ctx, s.x())
	require.NoError(t, err)
	require.Equal(t, "GPU 2 alone: this call does not split its rows", m.Placement().Detail)
	s.given, err = data.ToDevice(ctx, s.x())
	require.NoError(t, err)
	defer s.given.Close()
	ridge.splits(ctx, t, s, "GPU 2 alone: the input is there")
}
