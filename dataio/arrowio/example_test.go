package arrowio_test

import (
	"fmt"
	"log"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/dataio/arrowio"
)

func ExampleToRecord() {
	results, err := dataio.NewTable(
		dataio.FloatColumn("distance", []float64{0.5, 2}),
		dataio.LabelColumn("cluster", dataio.Labels{Values: []int{1, 0}}),
	)
	if err != nil {
		log.Fatal(err)
	}
	record, err := arrowio.ToRecord(results)
	if err != nil {
		log.Fatal(err)
	}
	x, err := data.FromArrow(record, "distance")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.Column(1), x.At(1, 0))
	record.Release()
	// Output: [1 0] 2
}
