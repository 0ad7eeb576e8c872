//go:build linux && (amd64 || arm64) && !nogpu

package mpi_test

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/mpi"
)

// Under mpiexec, each rank fits its own rows and all get the same model.
func ExampleOpen() {
	world, err := mpi.Open()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer world.Close()

	first := float64(100 * world.Rank())
	own, _ := data.FromRows([][]float64{{first}, {first + 1}, {first + 10}, {first + 11}})
	model, err := cluster.KMeans{NClusters: 2}.Fit(context.Background(), own, data.WithCommunicator(world))
	if err != nil {
		fmt.Println(err)
		return
	}
	if world.Rank() == 0 {
		fmt.Println("inertia", model.Inertia())
	}
	// Output: inertia 1
}
