// Digits clusters 1,797 handwritten digits, on the GPU if there is one. Run it from the top of the
// repository, where testdata/README.md credits the data.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
)

func main() {
	images, err := dataio.ReadNPY("testdata/data/digits_X.npy")
	if err != nil {
		log.Fatal(err)
	}
	digits, err := dataio.ReadNPY("testdata/data/digits_y.npy")
	if err != nil {
		log.Fatal(err)
	}

	// Auto would not start a GPU for so little data, so ask for it where there is one.
	mode := accel.Auto
	if _, err := accel.Devices(); err == nil {
		mode = accel.RequireGPU
	}
	model, err := estimators.KMeans{NClusters: 10, NInit: 10}.Fit(accel.WithMode(context.Background(), mode), images)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ran on the %v\n%d iterations, inertia %.1f\n\n", model.Placement(), model.NIter(), model.Inertia())

	var counts [10][10]int
	for row, cluster := range model.Labels() {
		counts[cluster][int(digits.At(row, 0))]++
	}
	for cluster, byDigit := range counts {
		size, most := 0, slices.Max(byDigit[:])
		for _, count := range byDigit {
			size += count
		}
		fmt.Printf("cluster %d: %3d images, %2d%% of them the digit %d\n", cluster, size, 100*most/size, slices.Index(byDigit[:], most))
	}
}
