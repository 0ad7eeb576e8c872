package plot_test

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/plot"
)

// inkedAt reports whether the first curve passes through a point, given as fractions of the box around that curve.
func inkedAt(picture image.Image, across, up float64) bool {
	isBlue := func(x, y int) bool {
		r, _, b, _ := picture.At(x, y).RGBA()
		return b > r+0x4000
	}
	var box image.Rectangle
	for x := range picture.Bounds().Dx() * 4 / 5 { // the legend is in the rest
		for y := range picture.Bounds().Dy() {
			if isBlue(x, y) {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	x, y := box.Min.X+int(across*float64(box.Dx())), box.Max.Y-int(up*float64(box.Dy()))
	return isBlue(x, y-2) || isBlue(x, y-1) || isBlue(x, y) || isBlue(x, y+1)
}

func TestROCIsLinesAndPrecisionRecallIsSteps(t *testing.T) {
	decode := func(path string, err error) image.Image {
		require.NoError(t, err)
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		picture, err := png.Decode(bytes.NewReader(file))
		require.NoError(t, err)
		return picture
	}
	path := filepath.Join(t.TempDir(), "curve.png")
	roc := metrics.ROC{FPR: []float64{0, 0, 0.5}, TPR: []float64{0, 0.5, 1}}
	picture := decode(path, plot.ROC{Width: 720}.Save(t.Context(), path, roc))
	assert.True(t, inkedAt(picture, 0.5, 0.75))
	assert.False(t, inkedAt(picture, 0.5, 0.5))

	// The precision at a recall holds for all the recalls between it and the next lower one.
	pr := metrics.PrecisionRecall{Recall: []float64{0.5, 0.25, 0}, Precision: []float64{0.5, 0.75, 1}}
	picture = decode(path, plot.PrecisionRecall{Width: 720}.Save(t.Context(), path, pr))
	assert.True(t, inkedAt(picture, 0.25, 0.5))
	assert.False(t, inkedAt(picture, 0.25, 0.75))
}

func TestALongCurveMakesASmallSVGWithEscapedText(t *testing.T) {
	random, y, score := rand.New(rand.NewPCG(1, 1)), make([]int, 50_000), make([]float64, 50_000)
	for row := range y {
		y[row], score[row] = row%2, float64(row%2)+random.NormFloat64()
	}
	curve, err := metrics.ROCCurve(y, score)
	require.NoError(t, err)
	curve.AUC = 0.7654
	var svg bytes.Buffer
	require.NoError(t, plot.ROC{Title: "a & b\x00", Names: []string{"<script>"}}.Encode(t.Context(), &svg, plot.SVG, curve))
	assert.Less(t, svg.Len(), 100_000)
	assert.Contains(t, svg.String(), "AUC 0.765")
	assert.Contains(t, svg.String(), "&lt;script&gt;")
	assert.NoError(t, xml.Unmarshal(svg.Bytes(), new(struct{})))
}

func TestBadCurves(t *testing.T) {
	good := metrics.ROC{FPR: []float64{0, 1}, TPR: []float64{0, 1}}
	for want, err := range map[string]error{
		"0 curves":        plot.ROC{}.Encode(t.Context(), io.Discard, plot.SVG),
		"number of Names": plot.ROC{Names: []string{"a", "b"}}.Encode(t.Context(), io.Discard, plot.SVG, good),
		"curve 1 has 2":   plot.ROC{}.Encode(t.Context(), io.Discard, plot.SVG, good, metrics.ROC{FPR: good.FPR}),
		"(1, NaN)":        plot.ROC{}.Encode(t.Context(), io.Discard, plot.SVG, metrics.ROC{FPR: good.FPR, TPR: []float64{0, math.NaN()}}),
		"curve 0 has 0":   plot.PrecisionRecall{}.Encode(t.Context(), io.Discard, plot.SVG, metrics.PrecisionRecall{}),
		"Width":           plot.ROC{Width: 1}.Encode(t.Context(), io.Discard, plot.SVG, good),
	} {
		assert.ErrorIs(t, err, data.ErrInvalidInput, want)
		assert.ErrorContains(t, err, want)
	}
}
