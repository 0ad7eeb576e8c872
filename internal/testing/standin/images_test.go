package standin_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"gonum.org/v1/gonum/mat"
)

// The stand-in has none of Hopper's own kernels, like a driver that is forced to compile PTX.
func TestHopperWithoutItsOwnKernelsUsesThePortableOnes(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12090, Devices: []standin.Device{{Memory: 1 << 28, Capability: 90}}})
	x := mat.NewDense(200, 1, nil)
	for i := range 200 {
		x.Set(i, 0, float64(i*i))
	}
	model, err := cluster.KMeans{NClusters: 150, MaxIter: 1}.Fit(gputest.CPU(t), x)
	if err != nil {
		t.Fatal(err)
	}
	got, err := model.Predict(gputest.GPU(t), x)
	if err != nil || !slices.Equal(got, model.Labels()) {
		t.Errorf("got labels %v and error %v", got, err)
	}
}

func TestADriverThatCannotCompileThePTXIsTooOld(t *testing.T) {
	const unsupportedPTXVersion = 222
	gputest.StandIn(t, standin.Ordinary).Fail("cuModuleLoadData", 0, unsupportedPTXVersion)
	device, err := cuda.Lookup(0)
	if err != nil {
		t.Fatal(err)
	}
	err = gpu.Run(t.Context(), device, func(s *gpu.Session) error { s.Launch(probe, 1, 32, 1.0, 1.0, s.Alloc(128)); return s.Wait() })
	if !errors.Is(err, cuda.ErrDriverTooOld) {
		t.Errorf("got error %v", err)
	}
}
