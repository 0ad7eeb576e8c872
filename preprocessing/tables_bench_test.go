package preprocessing_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// millionRows returns normal, log-normal, uniform and whole numbers, twice over, of which a share is missing.
func millionRows(b *testing.B, missing float64) *data.Matrix {
	random, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(1_000_000, 8, nil)
	x.Apply(func(_, col int, _ float64) float64 {
		if random.Float64() < missing {
			return math.NaN()
		}
		return []float64{random.NormFloat64(), math.Exp(random.NormFloat64()), random.Float64(), float64(random.IntN(100))}[col%4]
	}, x)
	named, err := data.NameColumns(x, "a", "b", "c", "d", "e", "f", "g", "h")
	require.NoError(b, err)
	return named
}

func timeFits[P transformertest.Transformer](b *testing.B, name string, s transformertest.Settings[P], x mat.Matrix) {
	ctx := gputest.CPU(b)
	b.Run(name+"/Fit", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Fit(ctx, x)
			require.NoError(b, err)
		}
	})
	b.Run(name+"/Transform", func(b *testing.B) {
		m, err := s.Fit(ctx, x)
		for b.Loop() {
			require.NoError(b, err)
			_, err = m.Transform(ctx, x)
		}
	})
}

func BenchmarkMillionRows(b *testing.B) {
	complete, gaps := millionRows(b, 0), millionRows(b, 0.1)
	timeFits(b, "standard/nameless", preprocessing.StandardScaler{}, mat.DenseCopyOf(complete))
	timeFits(b, "standard/named", preprocessing.StandardScaler{}, complete)
	timeFits(b, "standard/missing", preprocessing.StandardScaler{}, gaps)
	timeFits(b, "robust", preprocessing.RobustScaler{}, gaps)
	for _, strategy := range []preprocessing.ImputeStrategy{preprocessing.ImputeMean, preprocessing.ImputeMedian, preprocessing.ImputeMostFrequent} {
		timeFits(b, string(strategy), preprocessing.SimpleImputer{Strategy: strategy}, gaps)
	}
	timeFits(b, "polynomial", preprocessing.PolynomialFeatures{}, complete)
}
