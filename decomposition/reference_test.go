package decomposition_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
)

type params struct {
	NComponents float64 `json:"n_components"`
	Whiten      bool
}

func paramsOf(t *testing.T, c reference.Case) (p params) {
	if strings.Contains(t.Name(), "fashion") && strings.HasSuffix(t.Name(), "gpu") && !gputest.Thorough(t) {
		t.Skip("too large for the stand-in")
	}
	c.Decode(t, &p)
	return p
}

func TestPCAReference(t *testing.T) {
	reference.Run(t, "pca.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		p := paramsOf(t, c)
		settings := decomposition.PCA{NComponents: int(p.NComponents), Whiten: p.Whiten}
		if p.NComponents < 1 {
			settings.VarianceFraction = p.NComponents
		}
		m, err := settings.Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		transformed, err := m.Transform(ctx, c.Matrix(t, "X_test"))
		require.NoError(t, err)
		restored, err := m.InverseTransform(ctx, transformed)
		require.NoError(t, err)
		return reference.Results{
			"n_components": {float64(m.NComponents())}, "mean": m.Mean(), "components": reference.Elements(m.Components()),
			"singular_values": m.SingularValues(), "explained_variance": m.ExplainedVariance(),
			"explained_variance_ratio": m.ExplainedVarianceRatio(), "noise_variance": {m.NoiseVariance()},
			"transform":         reference.Elements(transformed),
			"inverse_transform": reference.Elements(restored),
		}, nil
	})
}

func TestTruncatedSVDReference(t *testing.T) {
	reference.Run(t, "truncated_svd.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		m, err := decomposition.TruncatedSVD{NComponents: int(paramsOf(t, c).NComponents)}.Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		return reference.Results{
			"components": reference.Elements(m.Components()), "singular_values": m.SingularValues(),
			"explained_variance": m.ExplainedVariance(), "explained_variance_ratio": m.ExplainedVarianceRatio(),
			"transform": transformertest.Transform(ctx, t, m, c.Matrix(t, "X_test")),
		}, nil
	})
}

func TestSuite(t *testing.T) {
	t.Run("PCA", func(t *testing.T) { transformertest.Run(t, decomposition.PCA{NComponents: 5, Whiten: true}, 9, 6) })
	t.Run("wide PCA", func(t *testing.T) { transformertest.Run(t, decomposition.PCA{VarianceFraction: 0.8}, 4, 7) })
	t.Run("TruncatedSVD", func(t *testing.T) { transformertest.Run(t, decomposition.TruncatedSVD{}, 5, 3) })
}

func TestFaults(t *testing.T) {
	t.Run("PCA", func(t *testing.T) { transformertest.Faults(t, decomposition.PCA{}, 4, 2) })
	if gputest.Thorough(t) {
		t.Run("wide PCA", func(t *testing.T) { transformertest.Faults(t, decomposition.PCA{NComponents: 2}, 4, 7) })
		t.Run("TruncatedSVD", func(t *testing.T) { transformertest.Faults(t, decomposition.TruncatedSVD{}, 5, 3) })
	}
}
