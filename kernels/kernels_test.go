package kernels_test

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels"
)

//go:embed cuda images/*.sha256
var files embed.FS

func TestImagesAreBuiltFromTheseSources(t *testing.T) {
	sources, err := fs.Glob(files, "cuda/*.cu")
	if err != nil || len(sources) == 0 {
		t.Fatal(sources, err)
	}
	for _, source := range sources {
		record, err := files.ReadFile("images/" + strings.TrimSuffix(path.Base(source), ".cu") + ".sha256")
		fresh := err == nil && strings.Contains(string(record), "  "+path.Base(source)+"\n")
		for line := range strings.Lines(string(record)) {
			hash, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
			text, err := files.ReadFile("cuda/" + name)
			fresh = fresh && err == nil && fmt.Sprintf("%x", sha256.Sum256(text)) == hash
		}
		if !fresh {
			t.Errorf("the image of %s is older than its sources; run go generate ./kernels", source)
		}
	}
}

func onGPU(t *testing.T) func(work func(*gpu.Session) error) error {
	ctx := gputest.GPU(t)
	device, err := gpu.Chosen(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return func(work func(*gpu.Session) error) error { return gpu.Run(ctx, device, work) }
}

func TestProbe(t *testing.T) {
	if err := onGPU(t)(kernels.Probe); err != nil {
		t.Error(err)
	}
}

// checkNearest holds the GPU's labels to a search of every centre.
func checkNearest(s *gpu.Session, x *matrix.Storage, centers []float64) error {
	return kernels.Run(s, x, nil, func(rows ops.KMeans) error {
		partition := rows.Lloyd(centers, nil)
		defer partition.Close()
		outcome, err := partition.Assignment(ops.Wanted{Labels: true})
		labels := outcome.IntLabels()
		for row := 0; err == nil && row < x.Shape().Rows; row++ {
			if got, want := labels[row], simd.Nearest(x.OnHost().Gather([]int{row}), centers); got != want {
				err = fmt.Errorf("row %d: got centre %d, want %d", row, got, want)
			}
		}
		return err
	})
}

func TestNearestIsExactOnHostileRows(t *testing.T) { kernels.EachVariant(t, testHostileRows) }

func testHostileRows(t *testing.T) {
	run, cases := onGPU(t), 50
	if gputest.IsReal(t) {
		cases = 1000
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		rows := testrows.Hostile(t, 300)
		x, centers := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "single")), testrows.Centers(t, rows, 600)
		if err := run(func(s *gpu.Session) error { return checkNearest(s, matrix.Of(x), centers) }); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTheLastClusterSurvivesEachWidthOfLabel(t *testing.T) {
	for _, clusters := range []int{1 << 8, 1<<8 + 1, 1 << 16, 1<<16 + 1} {
		centers := make([]float64, clusters)
		for j := range centers {
			centers[j] = float64(j)
		}
		last := centers[clusters-1]
		x := reference.InPrecision(t, [][]float64{{last}, {0}, {last - 1}, {last}, {last / 3}, {last}, {1}}, true)
		if err := onGPU(t)(func(s *gpu.Session) error { return checkNearest(s, matrix.Of(x), centers) }); err != nil {
			t.Errorf("%d clusters: %v", clusters, err)
		}
	}
}

// Rows and centres that fp16 holds exactly leave only the tensor cores' own round-off, and long sums
// of terms of one sign are the worst for that. The centres differ by single steps, to tie closely.
func TestNearestIsExactUnderTruncatedSums(t *testing.T) { kernels.EachVariant(t, testTruncatedSums) }

func testTruncatedSums(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, cols := range []int{128, 768, 4096} {
		rows, base := make([][]float64, 420), make([]float64, cols)
		for col := range base {
			base[col] = 1 + float64(random.IntN(1000))/1024
		}
		near := func() []float64 {
			v := slices.Clone(base)
			for range 5 {
				v[random.IntN(cols)] += math.Ldexp(float64(random.IntN(3)), -10)
			}
			return v
		}
		var centers []float64
		for i := range rows {
			if rows[i] = make([]float64, cols); i > 2*len(rows)/3 { // the rest hold the frame's origin at zero
				rows[i], centers = near(), append(centers, near()...)
			}
		}
		x := matrix.Of(reference.InPrecision(t, rows, true))
		if err := onGPU(t)(func(s *gpu.Session) error { return checkNearest(s, x, centers) }); err != nil {
			t.Errorf("%d columns: %v", cols, err)
		}
	}
}
