// Package plot draws embeddings, dendrograms, and the curves of classifiers. The rest of the library never imports it.
package plot

import (
	"context"
	"io"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gpuaccel/gpuaccel/data"
)

// Scatter is the settings of a scatter plot of points in two dimensions, coloured by label.
//
// A pixel gets a blend of the colours of the points on it, and is stronger the more they are, so the order of the
// rows does not matter. Points that lie far from the rest are marked at the edge and counted in a note.
type Scatter struct {
	Title          string
	XLabel, YLabel string
	Width, Height  int      // in pixels, from 240 to 8192; zero keeps 4 to 3, and both zero is 1600 by 1200
	Names          []string // if not nil, the legend shows Names[label] in place of the label
	KeepOutliers   bool     // fit the axes to every point, however far
}

// Save draws x, which has two columns, as PNG or SVG by the extension of path. The write is atomic.
// labels has one for each row, or is nil. -1 is noise, which is grey and needs no name.
func (s Scatter) Save(ctx context.Context, path string, x mat.Matrix, labels []int) error {
	return s.picture(ctx, x, labels).save(ctx, path)
}

// Encode is [Scatter.Save] to a writer.
func (s Scatter) Encode(ctx context.Context, w io.Writer, format Format, x mat.Matrix, labels []int) error {
	return s.picture(ctx, x, labels).encode(ctx, w, format)
}

func (s Scatter) picture(ctx context.Context, x mat.Matrix, labels []int) picture {
	return picture{"Scatter", s.Width, s.Height, func(canvas draw.Canvas, pixel vg.Length) error {
		points, err := readPoints(ctx, x)
		if err != nil {
			return err
		}
		classes, err := newClasses(labels, s.Names, len(points)/2)
		if err != nil {
			return err
		}
		return s.compose(ctx, canvas, pixel, points, classes)
	}}
}

// readPoints returns the coordinates, interleaved: x0, y0, x1, y1 and so on.
func readPoints(ctx context.Context, x mat.Matrix) ([]float64, error) {
	m, err := data.FromMatrix(x)
	if err != nil {
		return nil, err
	}
	if _, cols := m.Dims(); cols != 2 {
		return nil, &data.ShapeError{What: "number of columns in X", Got: cols, Want: 2}
	}
	points, err := data.ToSlice[float64](ctx, m)
	for i, v := range points {
		if !(v > -1e150 && v < 1e150) {
			return nil, &data.ValueError{Input: "X", Row: i / 2, Col: i % 2, Value: v}
		}
	}
	return points, err
}
