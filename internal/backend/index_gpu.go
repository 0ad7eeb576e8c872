package backend

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

var errNoSearch = &accel.UnavailableError{Reason: accel.UnsupportedSetting, Err: errors.New("it has no GPU path")}

type keptIndex interface {
	Run(*gpu.Session, func(seam.Index) error) error
	Device() *cuda.Device
	Close() error
}

func runIndex(*gpu.Session, *table.Table, seam.Metric, func(seam.Index) error) error {
	return errNoSearch
}

func keepIndex(*gpu.Session, *table.Table, seam.Metric) (keptIndex, error) { return nil, errNoSearch }
