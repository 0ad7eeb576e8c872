package plot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// ROC is the settings of a plot of ROC curves. The legend gives the area under each, and a dashed diagonal marks chance.
type ROC struct {
	_             [0]func()
	Title         string
	Width, Height int      // as for [Scatter]
	Names         []string // if not nil, one for each curve
}

// Save draws from 1 to 20 curves, as PNG or SVG by the extension of path. The write is atomic.
func (r ROC) Save(ctx context.Context, path string, curves ...metrics.ROC) error {
	return r.picture(ctx, curves).save(ctx, path)
}

// Encode is [ROC.Save] to a writer.
func (r ROC) Encode(ctx context.Context, w io.Writer, format Format, curves ...metrics.ROC) error {
	return r.picture(ctx, curves).encode(ctx, w, format)
}

func (r ROC) picture(ctx context.Context, curves []metrics.ROC) picture {
	c := chart{title: r.Title, xLabel: "False positive rate", yLabel: "True positive rate", names: r.Names, diagonal: true}
	for _, curve := range curves {
		c.lines = append(c.lines, line{curve.FPR, curve.TPR, fmt.Sprintf("AUC %.3f", curve.AUC)})
	}
	return picture{"ROC", r.Width, r.Height, func(canvas draw.Canvas, pixel vg.Length) error { return c.compose(ctx, canvas, pixel) }}
}

// PrecisionRecall is the settings of a plot of precision-recall curves. They are drawn as steps, so that the area under each is
// the average precision in the legend.
type PrecisionRecall struct {
	_             [0]func()
	Title         string
	Width, Height int      // as for [Scatter]
	Names         []string // if not nil, one for each curve
}

// Save draws from 1 to 20 curves, as PNG or SVG by the extension of path. The write is atomic.
func (p PrecisionRecall) Save(ctx context.Context, path string, curves ...metrics.PrecisionRecall) error {
	return p.picture(ctx, curves).save(ctx, path)
}

// Encode is [PrecisionRecall.Save] to a writer.
func (p PrecisionRecall) Encode(ctx context.Context, w io.Writer, format Format, curves ...metrics.PrecisionRecall) error {
	return p.picture(ctx, curves).encode(ctx, w, format)
}

func (p PrecisionRecall) picture(ctx context.Context, curves []metrics.PrecisionRecall) picture {
	c := chart{title: p.Title, xLabel: "Recall", yLabel: "Precision", names: p.Names, steps: true}
	for _, curve := range curves {
		c.lines = append(c.lines, line{curve.Recall, curve.Precision, fmt.Sprintf("AP %.3f", curve.AveragePrecision)})
	}
	return picture{"PrecisionRecall", p.Width, p.Height, func(canvas draw.Canvas, pixel vg.Length) error { return c.compose(ctx, canvas, pixel) }}
}

// chart is lines in the unit square.
type chart struct {
	title, xLabel, yLabel string
	names                 []string
	lines                 []line
	steps                 bool // a line keeps the height of one point until it reaches the next
	diagonal              bool
}

type line struct {
	x, y []float64
	area string
}

func (c chart) check() error {
	switch {
	case len(c.lines) == 0 || len(c.lines) > len(palette):
		return fmt.Errorf("%w: there are %d curves, and a plot takes from 1 to %d", data.ErrInvalidInput, len(c.lines), len(palette))
	case c.names != nil && len(c.names) != len(c.lines):
		return &data.ShapeError{What: "number of Names", Got: len(c.names), Want: len(c.lines)}
	}
	for i, l := range c.lines {
		if len(l.x) < 2 || len(l.y) != len(l.x) {
			return fmt.Errorf("%w: curve %d has %d and %d coordinates, and needs as many of each for at least 2 points", data.ErrInvalidInput, i, len(l.x), len(l.y))
		}
		for point, x := range l.x {
			if y := l.y[point]; !(x >= 0 && x <= 1 && y >= 0 && y <= 1) {
				return fmt.Errorf("%w: curve %d has the point (%v, %v), and a rate is from 0 to 1", data.ErrInvalidInput, i, x, y)
			}
		}
	}
	return nil
}

func (c chart) compose(ctx context.Context, canvas draw.Canvas, pixel vg.Length) error {
	if err := cmp.Or(ctx.Err(), c.check()); err != nil {
		return err
	}
	canvas = c.drawLegend(canvas)
	axes := newAxes(c.title, c.xLabel, c.yLabel, view{low: [2]float64{-0.01, -0.01}, high: [2]float64{1.01, 1.01}})
	axes.Draw(canvas)
	area := axes.DataCanvas(canvas)
	across, up := axes.Transforms(&area)
	if c.diagonal {
		area.StrokeLine2(draw.LineStyle{Color: faint, Width: 0.75, Dashes: []vg.Length{4, 4}}, across(0), up(0), across(1), up(1))
	}
	for i, l := range c.lines {
		var path []vg.Point
		// A point within half a pixel of the one before is left out, so that a million rows make a small file.
		visit := func(x, y float64, last bool) {
			next := vg.Point{X: across(x), Y: up(y)}
			if n := len(path); n == 0 || last || math.Hypot(float64(next.X-path[n-1].X), float64(next.Y-path[n-1].Y)) >= float64(pixel/2) {
				path = append(path, next)
			}
		}
		for point, x := range l.x {
			if c.steps && point > 0 {
				visit(x, l.y[point-1], false)
			}
			visit(x, l.y[point], point == len(l.x)-1)
		}
		area.StrokeLines(draw.LineStyle{Color: colourOf(i), Width: 1.5}, path)
	}
	return ctx.Err()
}

// drawLegend draws at the right of the canvas, and returns the rest of it.
func (c chart) drawLegend(canvas draw.Canvas) draw.Canvas {
	entries := make([]legendEntry, len(c.lines))
	for i, l := range c.lines {
		entries[i] = legendEntry{colour: colourOf(i), figure: l.area}
		if c.names != nil {
			entries[i].name = c.names[i]
		} else if len(c.lines) > 1 {
			entries[i].name = strconv.Itoa(i)
		}
	}
	return drawLegend(canvas, entries, "")
}
