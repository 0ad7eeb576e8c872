// Serve trains a classifier on a table as it comes, with gaps, categories and dates, saves it, and answers JSON records
// over HTTP.
//
//	go run ./examples/serve [-data FILE -target COLUMN] [-model FILE] [-listen ADDRESS]
//	curl 127.0.0.1:8080/predict -d '{"joined": "2024-03-09", "plan": "basic", "monthly_fee": null, "support_calls": 6, "autopay": false}'
//
// By default it reads subscribers.csv, a synthetic table beside this file, so run it from the top of the repository.
// With -data "" it serves a model that is already saved, such as one from "gpuaccel fit".
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
	"github.com/gpuaccel/gpuaccel/estimators"
)

func main() {
	dataPath := flag.String("data", "examples/serve/subscribers.csv", `the table to train on, or "" for none`)
	target := flag.String("target", "churned", "the column of classes")
	modelPath := flag.String("model", "serve.model", "where the model is saved")
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	accel.Install()
	if *dataPath != "" {
		if err := train(context.Background(), *dataPath, *target, *modelPath); err != nil {
			log.Fatal(err)
		}
	}
	handler, err := newHandler(*modelPath)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving %s on http://%s/predict", *modelPath, *address)
	server := &http.Server{Addr: *address, Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func train(ctx context.Context, dataPath, target, modelPath string) error {
	table, err := dataio.Read(ctx, dataPath, dataio.ReadOptions{})
	if err != nil {
		return err
	}
	if table, err = table.DropMissing(target); err != nil {
		return err
	}
	labels, err := table.Labels(target)
	if err != nil {
		return err
	}
	if table, err = table.Drop(target); err != nil {
		return err
	}
	x, err := table.MatrixWithSchema()
	if err != nil {
		return err
	}
	pipeline := estimators.PipeSupervised(estimators.TableVectorizer{}, estimators.LogisticRegression{})
	model, err := pipeline.Fit(ctx, x, labels.Values, estimators.WithClassNames(labels.Names))
	if err != nil {
		return err
	}
	for _, column := range model.First().Report() {
		log.Printf("%s: %s", column.Column, column.Treatment)
	}
	return estimators.Save(modelPath, model)
}
