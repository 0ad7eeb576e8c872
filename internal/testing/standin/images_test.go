package standin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// The stand-in has none of Hopper's own kernels, like a driver that is forced to compile PTX.
func TestHopperWithoutItsOwnKernelsUsesThePortableOnes(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12090, Devices: []standin.Device{{Memory: 1 << 28, Capability: 90}}})
	x := mat.NewDense(200, 1, nil)
	for i := range 200 {
		x.Set(i, 0, float64(i*i))
	}
	model, err := cluster.KMeans{NClusters: 150, MaxIter: 1}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	got, err := model.Predict(gputest.GPU(t), x)
	require.NoError(t, err)
	assert.Equal(t, model.Labels(), got)
}

func TestADriverThatCannotCompileThePTXIsTooOld(t *testing.T) {
	const unsupportedPTXVersion = 222
	gputest.StandIn(t, standin.Ordinary).Fail("cuModuleLoadData", 0, unsupportedPTXVersion)
	device, err := cuda.Lookup(0)
	require.NoError(t, err)
	err = gpu.Run(t.Context(), device, func(s *gpu.Session) error { launchProbe(s, oneWarp, 0, 0, s.Alloc(128)); return s.Wait() })
	assert.ErrorIs(t, err, cuda.ErrDriverTooOld)
}
