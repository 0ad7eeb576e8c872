package plot_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/plot"
)

// smallTree is SciPy's complete linkage of 0, 30, 10, 1 and 12. Its dendrogram has the leaves 1, 0, 3, 2, 4.
func smallTree() *mat.Dense {
	return mat.NewDense(4, 4, []float64{0, 3, 1, 2, 2, 4, 2, 2, 5, 6, 12, 4, 1, 7, 30, 5})
}

// leafLabels returns the texts that follow the axis' in an SVG.
func leafLabels(t *testing.T, d plot.Dendrogram, linkage mat.Matrix) (texts []string) {
	var svg bytes.Buffer
	require.NoError(t, d.Encode(t.Context(), &svg, plot.SVG, linkage, nil))
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return slices.DeleteFunc(texts, func(s string) bool { return !strings.ContainsAny(s, "(#") })
		}
		require.NoError(t, err)
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
}

func TestADendrogramListsItsLeavesAndCountsTheRest(t *testing.T) {
	d := plot.Dendrogram{LeafNames: []string{"#0\u200c\u200d", "#1 <b> & co", "#2", "#3\n", "#4"}}
	assert.Equal(t, []string{"#1 <b> & co", "#0\u200c\u200d", "#3 ", "#2", "#4"}, leafLabels(t, d, smallTree()))
	d.MaxLeaves = 4
	assert.Equal(t, []string{"#1 <b> & co", "(2 rows)", "#2", "#4"}, leafLabels(t, d, smallTree()))

	// A tree as deep as it has rows, all at a distance of zero.
	const n = 50_000
	chain := mat.NewDense(n-1, 4, nil)
	for i := range n - 1 {
		chain.SetRow(i, []float64{float64(i + 1), float64((n + i - 1) * min(i, 1)), 0, 0})
	}
	assert.Equal(t, []string{"(49991 rows)"}, leafLabels(t, plot.Dendrogram{MaxLeaves: 10}, chain))
	assert.Len(t, leafLabels(t, plot.Dendrogram{}, chain), 1)
}

func TestADendrogramColoursTheBranchesBelowTheCut(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, plot.Dendrogram{}.Encode(t.Context(), &file, plot.PNG, smallTree(), []int{0, 2, 1, 0, 1}))
	picture, err := png.Decode(&file)
	require.NoError(t, err)
	blue, orange, green, grey := color.RGBA{0x1f, 0x6f, 0xc4, 0xff}, color.RGBA{0xf0, 0x7c, 0, 0xff}, color.RGBA{0x1e, 0x9e, 0x3e, 0xff}, color.RGBA{0x77, 0x77, 0x77, 0xff}
	downAt := func(x int) (crossed []color.RGBA) {
		for y := range 1050 { // above the axis
			if c := color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA); slices.Contains([]color.RGBA{blue, orange, green, grey}, c) {
				crossed = append(crossed, c)
			}
		}
		return slices.Compact(crossed)
	}
	assert.Equal(t, []color.RGBA{green, blue, orange}, downAt(350))
	assert.Equal(t, []color.RGBA{green, grey}, downAt(1000))
}

func TestADendrogramRefusesWhatIsNotATree(t *testing.T) {
	refused := func(cause string, d plot.Dendrogram, linkage mat.Matrix, labels []int) {
		err := d.Encode(t.Context(), io.Discard, plot.SVG, linkage, labels)
		assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
		assert.ErrorContains(t, err, cause)
	}
	for _, change := range [][2]float64{{0, 3}, {0, 6}, {1, -1}, {1, 1.5}, {1, math.NaN()}, {2, -1}, {2, math.Inf(1)}} {
		z := smallTree()
		z.Set(1, int(change[0]), change[1])
		refused("row 1 of the linkage matrix", plot.Dendrogram{}, z, nil)
	}
	refused("columns", plot.Dendrogram{}, mat.NewDense(4, 3, nil), nil)
	refused("", plot.Dendrogram{}, new(mat.Dense), nil)
	refused("LeafNames", plot.Dendrogram{LeafNames: []string{"a"}}, smallTree(), nil)
	refused("labels", plot.Dendrogram{}, smallTree(), []int{1})
	refused("MaxLeaves", plot.Dendrogram{MaxLeaves: 1}, smallTree(), nil)
}
