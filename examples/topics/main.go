// Topics finds the topics of some documents, names each by its most distinctive terms, and shows a typical document of each. It goes
// from TF-IDF through TruncatedSVD and UMAP to HDBSCAN.
//
//	go run ./examples/topics [-column NAME] [-map PICTURE] [-save MODEL] [DOCUMENTS]
//	go run ./examples/topics -load MODEL "a new document" "and another"
//
// DOCUMENTS is a CSV, JSON Lines or Parquet file, or a folder of .txt files. By default it is the 400 definitions from WordNet that
// testdata/README.md credits, so run it from the top of the repository. Those are few and short, and thousands give clearer topics.
// The stop words are English.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/plot"
	"github.com/gpuaccel/gpuaccel/text"
)

func main() {
	column := flag.String("column", "text", "the column of documents")
	picture := flag.String("map", "", "draw the topics to this .png or .svg file")
	save := flag.String("save", "", "save the model to this file")
	load := flag.String("load", "", "give the topic of each argument, by the model in this file")
	flag.Parse()
	accel.Install()
	if ctx := context.Background(); *load != "" {
		assign(ctx, *load, flag.Args(), os.Stdout)
	} else {
		find(ctx, cmp.Or(flag.Arg(0), "testdata/text/glosses.csv"), *column, *picture, *save, os.Stdout)
	}
}

func find(ctx context.Context, path, column, picture, save string, w io.Writer) {
	documents := must(must(dataio.ReadColumns(ctx, path, dataio.ReadOptions{}, column)).Strings(column))
	all := len(documents)

	// A term that is in one document cannot join it to another, and documents with no terms would make a topic of their own.
	words := must(text.CountVectorizer{StopWords: text.EnglishStopWords(), MinDF: 2}.Fit(ctx, must(data.FromDocuments(documents))))
	documents = slices.DeleteFunc(documents, func(document string) bool {
		terms, _, err := words.TransformDocument(nil, nil, document)
		check(err)
		return len(terms) == 0
	})
	counts := must(words.Transform(ctx, must(data.FromDocuments(documents))))
	rows, cols := counts.Dims()

	reduce := estimators.Pipe(text.TfidfTransformer{SublinearTF: true}, estimators.TruncatedSVD{NComponents: min(100, 1+rows/20, cols)})
	toMap := estimators.Pipe(reduce, estimators.UMAP{Metric: estimators.Cosine, MinDist: new(0.0)})
	model := must(estimators.Pipe(toMap, estimators.HDBSCAN{MinClusterSize: max(int(math.Sqrt(float64(rows))/2), 15)}).Fit(ctx, counts))
	umap, labels := model.First().Last(), model.Last().Labels()

	terms := must(text.ClusterTerms(ctx, counts, words.FeatureNamesOut(), labels, 6))
	typical := must(text.TypicalDocuments(ctx, counts, labels, 1))
	sizes, names := map[int]int{}, make([]string, model.Last().NClusters())
	for _, label := range labels {
		sizes[label]++
	}
	fmt.Fprintf(w, "mapped %d documents of %d terms on the %v\n", rows, cols, umap.Placement())
	for topic := range names {
		names[topic] = fmt.Sprintf("%d: %s", topic, strings.Join(terms[topic], ", "))
		fmt.Fprintf(w, "topic %s\n\t%d documents, such as %.100q\n", names[topic], sizes[topic], documents[typical[topic][0]])
	}
	fmt.Fprintf(w, "no topic: %d documents\n", sizes[estimators.Noise]+all-rows)

	if picture != "" {
		check(plot.Scatter{Title: "Topics", Names: names}.Save(ctx, picture, umap.Embedding(), labels))
	}
	if save != "" {
		check(estimators.Save(save, must(estimators.NameClusters(must(estimators.Join(words, model)), names))))
	}
}

func assign(ctx context.Context, path string, documents []string, w io.Writer) {
	model := must(estimators.Load[estimators.Predictor[[]int]](path))
	names := estimators.ClusterNames(model)
	if names == nil {
		log.Fatal(path, " has no named topics")
	}
	for _, topic := range must(model.Predict(ctx, must(data.FromDocuments(documents)))) {
		if topic == estimators.Noise {
			fmt.Fprintln(w, "no topic")
		} else {
			fmt.Fprintln(w, "topic", names[topic])
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
