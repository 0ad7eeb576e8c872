package plot_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"image"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/plot"
)

func blobs(rows, classes int) (*mat.Dense, []int) {
	random := rand.New(rand.NewPCG(1, 2))
	x, labels := mat.NewDense(rows, 2, nil), make([]int, rows)
	for i := range labels {
		labels[i] = i%(classes+1) - 1
		x.SetRow(i, []float64{float64(labels[i]) + random.NormFloat64(), random.NormFloat64()})
	}
	return x, labels
}

func encode(t testing.TB, s plot.Scatter, format plot.Format, x mat.Matrix, labels []int) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, s.Encode(t.Context(), &out, format, x, labels))
	return out.Bytes()
}

// texts parses an SVG file, and returns what it says.
func texts(t *testing.T, svg []byte) (found []string) {
	t.Helper()
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		if text, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(text)) > 0 {
			found = append(found, string(text))
		}
	}
}

var small = plot.Scatter{Width: 400, Height: 300}

func TestTheOrderOfRowsDoesNotMatter(t *testing.T) {
	x, labels := blobs(5000, 3)
	forwards := encode(t, small, plot.PNG, x, labels)
	reversed := mat.NewDense(5000, 2, nil)
	for i := range labels {
		reversed.SetRow(4999-i, x.RawRowView(i))
	}
	slices.Reverse(labels)
	assert.True(t, bytes.Equal(forwards, encode(t, small, plot.PNG, reversed, labels)), "the pictures differ")
}

func TestPointsAreDrawnWhereTheyLie(t *testing.T) {
	picture, err := png.Decode(bytes.NewReader(encode(t, plot.Scatter{}, plot.PNG, mat.NewDense(2, 2, []float64{0, 0, 1, 1}), []int{0, 1})))
	require.NoError(t, err)
	require.Equal(t, image.Pt(1600, 1200), picture.Bounds().Size())
	blue, orange := 0, 0
	for y := range 1200 {
		for x := range 1450 { // the legend is to the right
			switch r, _, b, _ := picture.At(x, y).RGBA(); {
			case b > r+0x4000 && x < 200 && y > 1000:
				blue++
			case r > b+0x4000 && x > 1300 && y < 200:
				orange++
			case max(r, b) > min(r, b)+0x4000:
				t.Fatalf("there is colour at %d, %d", x, y)
			}
		}
	}
	assert.GreaterOrEqual(t, blue, 20, "blue pixels at the bottom left")
	assert.GreaterOrEqual(t, orange, 20, "orange pixels at the top right")
}

func TestTheImageInSVGHasItsTrueType(t *testing.T) {
	assert.Contains(t, string(encode(t, small, plot.SVG, mat.NewDense(2, 2, nil), nil)), `"data:image/png;base64,iVBOR`)
}

func TestTextInSVGIsEscaped(t *testing.T) {
	s := small
	s.Title, s.Names = "a & b\x00\xff\ufffe", []string{"</text><script>", "$x^2$\n"}
	got := texts(t, encode(t, s, plot.SVG, mat.NewDense(2, 2, nil), []int{0, 1}))
	assert.Subset(t, got, []string{"a & b \ufffd ", s.Names[0], "$x^2$ "})
}

func TestNoiseNeedsNoName(t *testing.T) {
	s := small
	s.Names = []string{"oak"}
	assert.Subset(t, texts(t, encode(t, s, plot.SVG, mat.NewDense(2, 2, nil), []int{0, -1})), []string{"oak", "noise"})
}

func TestTheLegendKeepsNoiseAndTheLargestClasses(t *testing.T) {
	x, labels := blobs(3000, 500)
	for i := range 100 {
		labels[i+1] = 444
	}
	got := texts(t, encode(t, small, plot.SVG, x, labels))
	assert.Subset(t, got, []string{"noise", "444"})
	assert.Contains(t, strings.Join(got, ""), " more")
	assert.LessOrEqual(t, len(got), 100, "pieces of text")
}

func TestOutliersAreAnnounced(t *testing.T) {
	x, _ := blobs(1000, 2)
	text := func(s plot.Scatter) string { return strings.Join(texts(t, encode(t, s, plot.SVG, x, nil)), " ") }
	assert.NotContains(t, text(small), "outside", "a normal sample has no outliers")

	x.Set(0, 0, 1e4)
	x.Set(1, 1, -1e4)
	assert.Contains(t, text(small), "2 points lie far outside")
	assert.NotContains(t, text(small), "10000", "the axes leave the outliers out")
	assert.Contains(t, text(plot.Scatter{Width: 400, KeepOutliers: true}), "10000", "the axes reach the outliers")
}

func TestExtremeRanges(t *testing.T) {
	for _, values := range [][]float64{{5, 5}, {-1e149, 0, 1e149, 5e-324}, {1e15, 1, 1e15 + 1, 1 + 1e-15}, {1e140, 0, 1e140, 0}} {
		x := mat.NewDense(len(values)/2, 2, values)
		svg := encode(t, small, plot.SVG, x, nil)
		assert.GreaterOrEqual(t, len(texts(t, svg)), 4, "tick labels for %v", values)
		assert.NotContains(t, string(svg), `"NaN`, "%v", values)
		encode(t, plot.Scatter{Width: 240, Height: 240}, plot.PNG, x, make([]int, len(values)/2))
	}
}

func TestBadInputLeavesNoFile(t *testing.T) {
	path, x := filepath.Join(t.TempDir(), "x.PNG"), mat.NewDense(2, 2, nil)
	for i, err := range []error{
		small.Save(t.Context(), path, nil, nil),
		small.Save(t.Context(), path, mat.NewDense(2, 3, nil), nil),
		small.Save(t.Context(), path, mat.NewDense(1, 2, []float64{0, math.NaN()}), nil),
		small.Save(t.Context(), path, x, []int{1}),
		plot.Scatter{Names: []string{"a"}}.Save(t.Context(), path, x, []int{0, 1}),
		plot.Scatter{Names: []string{"a"}}.Save(t.Context(), path, x, []int{0, -2}),
		plot.Scatter{Width: -1}.Save(t.Context(), path, x, nil),
		small.Encode(t.Context(), io.Discard, "gif", x, nil),
	} {
		assert.ErrorIs(t, err, data.ErrInvalidInput, "case %d", i)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, small.Save(cancelled, path, x, nil), context.Canceled)
	assert.NoFileExists(t, path)
	assert.NoError(t, small.Save(t.Context(), path, x, nil))
}

func BenchmarkMillionPoints(b *testing.B) {
	x, labels := blobs(1e6, 10)
	for _, format := range []plot.Format{plot.PNG, plot.SVG} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				encode(b, plot.Scatter{}, format, x, labels)
			}
		})
	}
}
