// Topics finds groups in a file of embeddings with PCA, UMAP and HDBSCAN, and draws them. On a GPU the
// embeddings are uploaded once.
//
//	go run ./examples/topics [EMBEDDINGS [PICTURE]]
//
// EMBEDDINGS is a Parquet, CSV or .npy file of numbers alone. By default it is the handwritten digits that
// testdata/README.md credits, so run it from the top of the repository.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/plot"
)

func main() {
	flag.Parse()
	accel.Install()
	if err := run(context.Background(), cmp.Or(flag.Arg(0), "testdata/data/digits_X.npy"), flag.Arg(1), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, embeddings, picture string, w io.Writer) error {
	table, err := dataio.Read(ctx, embeddings, dataio.ReadOptions{})
	if err != nil {
		return err
	}
	x, err := table.Matrix()
	if err != nil {
		return err
	}
	rows, _ := x.Dims()

	toMap := estimators.Pipe(estimators.PCA{VarianceFraction: 0.9}, estimators.UMAP{MinDist: new(0.0)})
	model, err := estimators.Pipe(toMap, estimators.HDBSCAN{MinClusterSize: max(rows/100, 15)}).Fit(ctx, x)
	if err != nil {
		return err
	}
	pca, umap, topics := model.First().First(), model.First().Last(), model.Last()

	sizes := map[int]int{}
	for _, label := range topics.Labels() {
		sizes[label]++
	}
	fmt.Fprintf(w, "mapped %d components on the %v\n", pca.NComponents(), umap.Placement())
	for topic := range topics.NClusters() {
		fmt.Fprintf(w, "topic %d: %d rows\n", topic, sizes[topic])
	}
	fmt.Fprintf(w, "no topic: %d rows\n", sizes[-1])
	if picture == "" {
		return nil
	}
	return plot.Scatter{Title: "Topics"}.Save(ctx, picture, umap.Embedding(), topics.Labels())
}
