package dataio_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func ExampleRead() {
	table, err := dataio.Read(context.Background(), "testdata/tables/flat_german.csv", dataio.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	labels, err := table.Labels("Species")
	if err != nil {
		log.Fatal(err)
	}
	features, err := table.Drop("Species")
	if err != nil {
		log.Fatal(err)
	}
	x, err := features.Matrix()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Dims())
	fmt.Println(labels.Names)
	// Output:
	// 40 5
	// [setosa versicolor édulis]
}
