package manifold_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func ExampleUMAP() {
	// Two rings, far apart.
	var rows [][]float64
	for i := range 100 {
		angle := float64(i) * math.Pi / 50
		rows = append(rows, []float64{math.Cos(angle), math.Sin(angle), float64(i%2) * 10})
	}
	x, err := data.FromRows(rows)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	model, err := manifold.UMAP{NNeighbors: 10}.Fit(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	query, _ := data.FromRows([][]float64{{1.01, 0, 0}})
	placed, err := model.Transform(ctx, query)
	if err != nil {
		log.Fatal(err)
	}
	embedding := model.Embedding()
	from := func(row int) float64 {
		return math.Hypot(placed.At(0, 0)-embedding.At(row, 0), placed.At(0, 1)-embedding.At(row, 1))
	}
	fmt.Println(embedding.Dims())
	fmt.Println("nearer to its own ring:", from(0) < from(1))
	// Output:
	// 100 2
	// nearer to its own ring: true
}

func ExampleTSNE() {
	x, _ := data.FromRows([][]float64{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {9, 9, 9}, {9, 8, 9}, {8, 9, 9}})
	model, err := manifold.TSNE{Perplexity: 2}.Fit(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	points := model.Embedding()
	apart := func(a, b int) float64 {
		return math.Hypot(points.At(a, 0)-points.At(b, 0), points.At(a, 1)-points.At(b, 1))
	}
	fmt.Println(points.Dims())
	fmt.Println(apart(0, 1) < apart(0, 3))
	// Output:
	// 6 2
	// true
}
