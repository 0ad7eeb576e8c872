package accel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

func ExampleWithProfile() {
	var profile accel.Profile
	ctx := accel.WithProfile(accel.WithMode(context.Background(), accel.CPUOnly), &profile)

	x, err := data.FromRows([][]float64{{0, 0}, {0, 2}, {8, 6}, {8, 8}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := (cluster.KMeans{NClusters: 2}).Fit(ctx, x); err != nil {
		log.Fatal(err)
	}

	for _, row := range profile.Methods() {
		fmt.Println(row.Method, row.GPUCalls, row.CPUCalls, row.Fallbacks)
	}
	// Output: KMeans.Fit 0 1 map[disabled:1]
}
