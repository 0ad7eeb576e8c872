package plot_test

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/plot"
)

func ExampleScatter() {
	embedding := mat.NewDense(4, 2, []float64{0, 0, 0, 1, 5, 5, 5, 6})
	scatter := plot.Scatter{Title: "Pets", Names: []string{"cat", "dog"}, Width: 800}

	var picture bytes.Buffer // scatter.Save writes a file
	if err := scatter.Encode(context.Background(), &picture, plot.PNG, embedding, []int{0, 0, 1, 1}); err != nil {
		log.Fatal(err)
	}
	size, err := png.DecodeConfig(&picture)
	fmt.Println(size.Width, size.Height, err)
	// Output: 800 600 <nil>
}
