package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// indexUse is what a job times of an approximate index. peers_index.py knows these words.
type indexUse string

const (
	inOneBatch indexUse = "batch"
	oneByOne   indexUse = "single" // fewQueries calls, so that the milliseconds are microseconds for each
	withBuild  indexUse = "build"  // the build, and then a batch of fewQueries to judge it by
)

const fewQueries = 1000

// indexJobs measures the approximate index on a workload that has queries.
func indexJobs(workload string) []job {
	name := "index-" + workload
	return []job{
		indexJob(0.96, false, inOneBatch).on(name+"-96", workload).withQueries(),
		indexJob(0.96, false, oneByOne).on(name+"-one", workload).withQueries(),
		indexJob(0.99, false, inOneBatch).on(name+"-99", workload).withQueries(),
		indexJob(0.96, true, inOneBatch).on(name+"-compressed", workload).withQueries().against().comparedTo(name + "-96"),
		indexJob(0.96, false, withBuild).on(name+"-build", workload).withQueries().against("flashlib", "faiss"),
	}
}

// recallJobs checks the calibration on another kind of data. Its last rows are the queries, unless it has its own.
func recallJobs(workload string, hasQueries bool) (list []job) {
	for _, percent := range []int{96, 99} {
		j := indexJob(float64(percent)/100, false, inOneBatch).on(fmt.Sprintf("recall-%s-%d", workload, percent), workload).against()
		if hasQueries {
			j = j.withQueries()
		} else {
			j.heldOut = 10_000
		}
		list = append(list, j)
	}
	return list
}

// indexJob searches for queries that the calibration never saw, and fails if their recall is 0.01 under what was asked.
func indexJob(recall float64, compress bool, use indexUse) job {
	const k = 10
	settings := neighbors.NearestNeighbors{NNeighbors: k, Recall: recall, Compress: compress}
	return job{
		peers: []string{"flashlib", "cagra", "faiss"}, lossName: "1 - recall", maxLoss: 1 - recall + 0.01, sameBits: true,
		prepare: func(_ context.Context, onHost inputs) (task, error) {
			count := rowsOf(onHost.queries)
			if use != inOneBatch {
				count = min(count, fewQueries)
			}
			t := task{words: []any{"index", k, recall, use}, queries: count}
			open := func(ctx context.Context, x *data.Matrix) (call, func() error, error) {
				start := time.Now()
				index, err := settings.Index(ctx, x)
				if err != nil {
					return nil, nil, err
				}
				remark := fmt.Sprintf("calibrated to %.4f, in a build of %.0f ms", index.MeasuredRecall(), milliseconds(time.Since(start)))
				return func(ctx context.Context, in inputs) (func() outcome, error) {
					batches := []*data.Matrix{head(in.queries, count)}
					if use == oneByOne {
						batches = singleRows(onHost.queries, count) // as they come to a service
					}
					found, err := searchEach(ctx, index, batches)
					return func() outcome { return outcome{result: matrixOf(slices.Concat(found...), k), remark: remark} }, err
				}, index.Close, nil
			}
			if use != withBuild {
				t.open = open
				return t, nil
			}
			t.run = func(ctx context.Context, in inputs) (func() outcome, error) {
				run, closeIndex, err := open(ctx, in.x)
				if err != nil {
					return nil, err
				}
				describe, err := run(ctx, in)
				return describe, errors.Join(err, closeIndex())
			}
			return t, nil
		},
	}
}

func singleRows(x *data.Matrix, count int) (rows []*data.Matrix) {
	all := matrix.Of(x).OnHost()
	for i := range count {
		rows = append(rows, matrix.Wrap[data.Matrix](matrix.OnHost(all.Slice(i, 1))))
	}
	return rows
}

func searchEach(ctx context.Context, index *neighbors.Index, batches []*data.Matrix) (indices [][]int, err error) {
	for _, queries := range batches {
		found, err := index.KNeighbors(ctx, queries, 0)
		if err != nil {
			return nil, err
		}
		indices = append(indices, found.Indices)
	}
	return indices, nil
}
