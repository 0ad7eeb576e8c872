package cluster

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
)

// The expected size of each call, from which the dispatcher chooses a back end.

// labelling is one pass that finds the nearest centre to each row.
func labelling(n, cols, clusters int) dispatch.Work {
	return dispatch.Work{Scan: dispatch.Scan(n, cols), FilterFlops: 2 * float64(n) * float64(cols) * float64(clusters)}
}

func assignWork(n, cols, clusters int) dispatch.Work {
	return labelling(n, cols, clusters).Plus(dispatch.Work{
		Scan: dispatch.Scan(n, cols), Syncs: 5, TransferBytes: 4*float64(n) + 8*float64(clusters)*float64(cols),
	})
}

func transformWork(x *data.Matrix, clusters int) dispatch.Work {
	n, cols := x.Dims()
	pairs := float64(n) * float64(clusters)
	work := dispatch.Work{Scan: dispatch.Scan(n, cols), ExactFlops: 3 * pairs * float64(cols+32), GPUFilterSetups: 1, Syncs: 5}
	if !x.OnDevice() {
		work.TransferBytes = 4 * pairs
	}
	return work
}

// stepWork is one labelling, and the means that follow it.
func stepWork(n, cols, clusters int) dispatch.Work {
	const scansForAMean = 8
	return labelling(n, cols, clusters).Plus(dispatch.Work{Scan: scansForAMean * dispatch.Scan(clusters, cols), Syncs: 1.5})
}

func (k KMeans) seedingWork(n, cols int) dispatch.Work {
	if k.Init != KMeansPlusPlus {
		return dispatch.Work{}
	}
	tried, pool := k.NClusters*localTrials(k.NClusters), poolSize(n, cols, k.NClusters, (k.NClusters+1)/2)
	// The j-th centre's candidates each come nearer to about 1/j of the rows.
	measured := float64(n) * float64(localTrials(k.NClusters)) * math.Log(float64(k.NClusters))
	return labelling(n, cols, pool).Plus(dispatch.Work{Syncs: 4}).Times(1 + float64(tried)/float64(pool)).
		Plus(dispatch.Work{ExactFlops: 3 * measured * float64(cols+32), Syncs: float64(k.NClusters)})
}

func (k KMeans) work(n, cols int) dispatch.Work {
	// Runs lengthen slowly with the rows that each cluster has.
	iterations := min(float64(k.MaxIter), 2+4*math.Log2(float64(n)/float64(k.NClusters)))
	run := stepWork(n, cols, k.NClusters).Times(iterations).Plus(k.seedingWork(n, cols)).Plus(assignWork(n, cols, k.NClusters))
	return run.Times(float64(k.NInit)).Plus(stepWork(n, cols, 1).Times(3))
}

// work is for this many steps on batches of batch rows each.
func (k MiniBatchKMeans) work(n, cols, steps, batch int) dispatch.Work {
	step := stepWork(batch, cols, k.NClusters).Plus(dispatch.Work{
		Scan: 3 * dispatch.Scan(batch, cols), Syncs: 8, TransferBytes: 16 * float64(k.NClusters) * float64(cols),
	})
	seeding := k.seeder().seedingWork(k.initSize(n), cols).Times(float64(k.NInit))
	return step.Times(float64(steps)).Plus(seeding).Plus(assignWork(n, cols, k.NClusters))
}

func (k MiniBatchKMeans) fitWork(n, cols int) dispatch.Work {
	// Fits tend to stall after a few dozen steps, or about one pass over many rows.
	batch := min(k.BatchSize, n)
	return k.work(n, cols, min(k.maxSteps(n), 25+n/batch), batch)
}
