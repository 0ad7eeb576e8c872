package mpi_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/mpi"
)

type job struct {
	name string
	cols int
	fit  func(ctx context.Context, x *data.Matrix, y []int, opts ...data.FitOption) (iterations int, err error)
}

var jobs = []job{
	{"kmeans", 128, func(ctx context.Context, x *data.Matrix, _ []int, opts ...data.FitOption) (int, error) {
		m, err := cluster.KMeans{NClusters: 1024, Init: cluster.Random, NInit: 1, MaxIter: 10, Tol: new(0.0)}.Fit(ctx, x, opts...)
		if err != nil {
			return 0, err
		}
		return m.NIter(), nil
	}},
	{"logistic", 256, func(ctx context.Context, x *data.Matrix, y []int, opts ...data.FitOption) (int, error) {
		m, err := linear.LogisticRegression{}.Fit(ctx, x, y, opts...)
		if err != nil {
			return 0, err
		}
		return m.NIter(), nil
	}},
}

// rows returns one of several equal shards of float32 rows. A row's values do not depend on the number of shards.
func (j job) rows(b *testing.B, shard, shards int) (context.Context, *data.Matrix, []int) {
	ctx, rows := gputest.CPU(b), 50_000
	if gputest.IsReal(b) {
		accel.Install()
		ctx, rows = gputest.GPU(b), 1_000_000
	}
	rows /= shards
	values, y := make([]float32, rows*j.cols), make([]int, rows)
	for row := range rows {
		random := rand.New(rand.NewPCG(uint64(shard*rows+row), 1))
		x := values[row*j.cols:][:j.cols]
		for col := range x {
			x[col] = float32(random.NormFloat64())
		}
		if float64(x[0]-x[1]+x[2]) > random.NormFloat64() {
			y[row] = 1
		}
	}
	x, err := data.FromSlice(rows, j.cols, values)
	require.NoError(b, err)
	return ctx, x, y
}

// fastest returns the least time of some runs, in milliseconds.
func fastest(b *testing.B, runs int, run func() error) float64 {
	least := math.Inf(1)
	for range runs {
		start := time.Now()
		err := run()
		least = min(least, time.Since(start).Seconds()*1e3)
		require.NoError(b, err)
	}
	return least
}

// recorder notes the exchanges of a fit, to repeat them with no computing in between.
type recorder struct {
	*mpi.World
	exchanges []exchange
}

type exchange struct {
	bytes  int
	repeat func() error
}

func (r *recorder) AllGather(message []byte) ([][]byte, error) {
	kept := slices.Clone(message)
	r.exchanges = append(r.exchanges, exchange{len(kept), func() error { _, err := r.World.AllGather(kept); return err }})
	return r.World.AllGather(message)
}

func (r *recorder) AllSum(values []int64) error {
	zeros := make([]int64, len(values))
	r.exchanges = append(r.exchanges, exchange{8 * len(zeros), func() error { return r.World.AllSum(zeros) }})
	return r.World.AllSum(values)
}

func replay(b *testing.B, name string, exchanges []exchange, figures map[string]float64) {
	for _, e := range exchanges {
		figures[name+"-bytes"] += float64(e.bytes)
	}
	figures[name+"-calls"] = float64(len(exchanges))
	figures[name+"-exchange-ms"] = fastest(b, 30, func() error {
		for _, e := range exchanges {
			if err := e.repeat(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j job) measureAsRank(b *testing.B, world *mpi.World) {
	ctx, x, y := j.rows(b, world.Rank(), world.Size())
	record := &recorder{World: world}
	var marks []int
	mark := data.WithProgress(func(at data.Progress) {
		if at.Stage == "iterating" {
			marks = append(marks, len(record.exchanges))
		}
	})
	iterations, err := j.fit(ctx, x, y, data.WithCommunicator(record), mark)
	require.NoError(b, err)
	require.GreaterOrEqual(b, len(marks), 3, "iterations")
	figures := map[string]float64{"iterations": float64(iterations)}
	replay(b, "iteration", record.exchanges[marks[len(marks)/2-1]:marks[len(marks)/2]], figures)
	replay(b, "fit", record.exchanges, figures)
	figures["two-ranks-ms"] = fastest(b, 3, func() error { _, err := j.fit(ctx, x, y, data.WithCommunicator(world)); return err })
	if world.Rank() == 0 {
		for unit, value := range figures {
			fmt.Println("figure:", j.name, unit, value)
		}
	}
}

// BenchmarkTwoRanks gives, for one iteration and for a whole fit, the calls, the bytes that a rank sends and the time of
// the exchanges alone; and the time of the fit on two ranks, which share this machine, and in one process.
func BenchmarkTwoRanks(b *testing.B) {
	if mpitest.Ranks() > 0 {
		world := open(b)
		for _, j := range jobs {
			j.measureAsRank(b, world)
		}
		return
	}
	for _, l := range mpitest.Launchers(b) {
		var output string
		for _, j := range jobs {
			b.Run(l.Name+"/"+j.name, func(b *testing.B) {
				if output == "" {
					var err error
					output, err = l.Self(b, 2, nil, "-test.run=^$", "-test.bench=TwoRanks", "-test.benchtime=1x")
					require.NoError(b, err, output)
				}
				for _, figure := range regexp.MustCompile(`figure: `+j.name+` (\S+) (\S+)`).FindAllStringSubmatch(output, -1) {
					value, _ := strconv.ParseFloat(figure[2], 64)
					b.ReportMetric(value, figure[1])
				}
				ctx, x, y := j.rows(b, 0, 1)
				b.ReportMetric(fastest(b, 4, func() error { _, err := j.fit(ctx, x, y); return err }), "one-process-ms")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
