package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

const (
	servingClients = 64
	servingQueries = 32 * servingClients
)

// servingJobs compares clients that each send one query after another with one client that sends as many at a time.
func servingJobs(workload string) (list []job) {
	for _, recall := range []float64{0, 0.96} {
		name := "serve-" + workload + "-exact"
		if recall > 0 {
			name = fmt.Sprintf("serve-%s-%.0f", workload, 100*recall)
		}
		list = append(list,
			servingJob(recall, 1, servingClients).on(name+"-batches", workload).withQueries(),
			servingJob(recall, servingClients, 1).on(name+"-goroutines", workload).withQueries().comparedTo(name+"-batches"))
	}
	return list
}

// servingJob has goroutines query one index from host memory, with so many rows in a call. A recall of zero is exact search.
func servingJob(recall float64, goroutines, callRows int) job {
	const k = 10
	j := job{lossName: "1 - recall", sameBits: true}
	if recall > 0 {
		j.maxLoss = 1 - recall + 0.01
	}
	j.prepare = func(_ context.Context, onHost inputs) (task, error) {
		queries := matrix.Of(head(onHost.queries, servingQueries)).OnHost()
		var calls []*data.Matrix
		for first := 0; first < queries.Rows; first += callRows {
			calls = append(calls, matrix.Wrap[data.Matrix](matrix.OnHost(queries.Slice(first, min(callRows, queries.Rows-first)))))
		}
		open := func(ctx context.Context, x *data.Matrix) (call, func() error, error) {
			index, err := neighbors.NearestNeighbors{NNeighbors: k, Recall: recall}.Index(ctx, x)
			return func(ctx context.Context, _ inputs) (func() outcome, error) {
				found, err := searchConcurrently(ctx, index, calls, goroutines)
				return func() outcome {
					return outcome{result: matrixOf(slices.Concat(found...), k), remark: fmt.Sprint(queries.Rows, " queries")}
				}, err
			}, index.Close, err
		}
		return task{words: []any{"index", k, recall, inOneBatch}, queries: queries.Rows, open: open}, nil
	}
	return j
}

// searchConcurrently is searchEach, with an equal part of the calls for each goroutine.
func searchConcurrently(ctx context.Context, index *neighbors.Index, calls []*data.Matrix, goroutines int) ([][]int, error) {
	var clients errgroup.Group
	indices := make([][]int, len(calls))
	for i := range goroutines {
		start, end := i*len(calls)/goroutines, (i+1)*len(calls)/goroutines
		clients.Go(func() error {
			found, err := searchEach(ctx, index, calls[start:end])
			copy(indices[start:], found)
			return err
		})
	}
	return indices, clients.Wait()
}
