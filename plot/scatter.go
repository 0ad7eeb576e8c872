// Package plot draws an embedding as a picture. The rest of the library never imports it.
package plot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// Format is a kind of picture. Its value is its extension.
type Format string

// The formats. In both the points are an image; in SVG the rest is lines and text.
const (
	PNG Format = "png"
	SVG Format = "svg"
)

// FormatOf returns the format that [Scatter.Save] would choose for a path, by its extension.
func FormatOf(path string) (Format, error) {
	if format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); format == PNG || format == SVG {
		return format, nil
	}
	return "", fmt.Errorf("cannot write %s: its name must end in .png or .svg", path)
}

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
// labels has one for each row, or is nil. Unless there are names, -1 is noise, and grey.
func (s Scatter) Save(ctx context.Context, path string, x mat.Matrix, labels []int) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	picture, err := s.draw(ctx, format, x, labels)
	if err != nil {
		return fmt.Errorf("Scatter.Save: %w", err)
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := picture.WriteTo(w)
		return cmp.Or(err, ctx.Err())
	})
}

// Encode is [Scatter.Save] to a writer.
func (s Scatter) Encode(ctx context.Context, w io.Writer, format Format, x mat.Matrix, labels []int) error {
	picture, err := s.draw(ctx, format, x, labels)
	if err == nil {
		_, err = picture.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("Scatter.Encode: %w", err)
	}
	return nil
}

func (s Scatter) draw(ctx context.Context, format Format, x mat.Matrix, labels []int) (io.WriterTo, error) {
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	s.Width, s.Height = cmp.Or(s.Width, s.Height*4/3, 1600), cmp.Or(s.Height, s.Width*3/4, 1200)
	for _, side := range []data.SettingError{{Field: "Width", Value: s.Width}, {Field: "Height", Value: s.Height}} {
		if pixels := side.Value.(int); pixels < 240 || pixels > 8192 {
			side.Want = "from 240 to 8192"
			return nil, &side
		}
	}
	points, err := readPoints(ctx, x)
	if err != nil {
		return nil, err
	}
	classes, err := newClasses(labels, s.Names, len(points)/2)
	if err != nil {
		return nil, err
	}
	// Text keeps its share of the picture, whatever the number of pixels.
	dpi := max(48, min(s.Width*72/720, s.Height*72/540))
	pixel := vg.Inch / vg.Length(dpi)
	width, height := vg.Length(s.Width)*pixel, vg.Length(s.Height)*pixel
	var canvas vg.CanvasWriterTo
	switch format {
	case PNG:
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))}
	case SVG:
		canvas = svgCanvas{vgsvg.New(width, height)}
	default:
		return nil, &data.SettingError{Field: "format", Value: format, Want: "png or svg"}
	}
	return canvas, s.compose(ctx, draw.New(canvas), pixel, points, classes)
}

// svgCanvas corrects vgsvg's output. vgsvg labels its PNG images as JPEG, which strict viewers then leave out, and
// names only a font that many machines lack.
type svgCanvas struct{ *vgsvg.Canvas }

var svgRepairs = strings.NewReplacer(
	`"data:image/jpg;`, `"data:image/png;`,
	`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,sans-serif;`,
)

func (c svgCanvas) WriteTo(w io.Writer) (int64, error) {
	var svg strings.Builder
	if _, err := c.Canvas.WriteTo(&svg); err != nil {
		return 0, err
	}
	n, err := io.WriteString(w, svgRepairs.Replace(svg.String()))
	return int64(n), err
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
