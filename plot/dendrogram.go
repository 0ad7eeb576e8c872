package plot

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"io"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Dendrogram is the settings of a picture of a tree of merges. Distance runs from left to right, and the leaves from the
// top down, in SciPy's order.
//
// Of a large tree it draws the last merges. Each branch below them is a wedge, which is labelled with its number of rows.
type Dendrogram struct {
	_             [0]func()
	Title         string
	Width, Height int      // as for [Scatter]
	MaxLeaves     int      // the most rows and wedges to draw, from 2 to 10,000; zero is as many as there is room to label
	LeafNames     []string // if not nil, one for each row, to show in place of its number
	Names         []string // as for [Scatter]
}

// Save draws a linkage matrix in SciPy's form, such as the LinkageMatrix of a cluster.AgglomerativeClusteringModel, as PNG or SVG
// by the extension of path. The write is atomic.
//
// labels has one for each row, or is nil. A branch whose rows share a label has its colour, so a model's own Labels colour the
// tree below its cut.
func (d Dendrogram) Save(ctx context.Context, path string, linkage mat.Matrix, labels []int) error {
	return d.picture(ctx, linkage, labels).save(ctx, path)
}

// Encode is [Dendrogram.Save] to a writer.
func (d Dendrogram) Encode(ctx context.Context, w io.Writer, format Format, linkage mat.Matrix, labels []int) error {
	return d.picture(ctx, linkage, labels).encode(ctx, w, format)
}

func (d Dendrogram) picture(ctx context.Context, linkage mat.Matrix, labels []int) picture {
	return picture{"Dendrogram", d.Width, d.Height, func(canvas draw.Canvas, _ vg.Length) error {
		if d.MaxLeaves != 0 {
			if err := valid.Within("MaxLeaves", d.MaxLeaves, 2, 10_000); err != nil {
				return err
			}
		}
		t, err := readTree(ctx, linkage)
		if err != nil {
			return err
		}
		if d.LeafNames != nil && len(d.LeafNames) != t.rows() {
			return &data.ShapeError{What: "number of LeafNames", Got: len(d.LeafNames), Want: t.rows()}
		}
		classes, err := newClasses(labels, d.Names, t.rows())
		if err == nil {
			t.classify(classes)
			d.compose(canvas, t, classes)
		}
		return cmp.Or(err, ctx.Err())
	}}
}

func (d Dendrogram) compose(canvas draw.Canvas, t tree, classes classes) {
	const roomForALeaf, leastFont = 11, 4 // points
	canvas = classes.drawLegend(canvas, classes.listed(canvas))
	greatest := 0.0
	for _, n := range t {
		greatest = max(greatest, n.height)
	}
	if greatest < 1e-300 {
		greatest = 1
	}
	axes := newAxes(d.Title, "Distance", "", view{high: [2]float64{1.02 * greatest, 1}})
	axes.Y.Tick.Marker, axes.Y.Tick.Length, axes.Y.Width = plot.ConstantTicks{}, 0, 0
	room := axes.DataCanvas(canvas).Size().Y
	leaves := t.leaves(min(t.rows(), cmp.Or(d.MaxLeaves, max(2, int(room/roomForALeaf)))))
	spacing := room / vg.Length(len(leaves))

	label, names, width := style(min(9, 0.85*spacing), ink), make([]string, len(leaves)), vg.Length(0)
	label.XAlign, label.YAlign = text.XRight, text.YCenter
	for i := 0; i < len(leaves) && label.Font.Size >= leastFont; i++ {
		names[i] = fitted(d.nameOf(t, leaves[i]), label, canvas.Size().X/3)
		width = max(width, label.Width(names[i]))
	}
	canvas = draw.Crop(canvas, width+gap/2, 0, 0, 0)
	axes.Draw(canvas)
	area := axes.DataCanvas(canvas)
	across, _ := axes.Transforms(&area)

	colour := func(n node) color.Color {
		if n.class == mixed {
			return faint
		}
		return classes.all[n.class].colour
	}
	pen := min(max(spacing/4, 0.4), 1.25)
	points := make(map[int]vg.Point, 2*len(leaves))
	for i, leaf := range leaves {
		tip := vg.Point{X: across(t[leaf].height), Y: area.Max.Y - (vg.Length(i)+0.5)*spacing}
		if points[leaf] = tip; leaf >= t.rows() {
			left, right, half := across(0), max(tip.X, across(0)+2), min(0.4*spacing, 6)
			area.FillPolygon(colour(t[leaf]), []vg.Point{{X: left, Y: tip.Y - half}, {X: right, Y: tip.Y - pen/2}, {X: right, Y: tip.Y + pen/2}, {X: left, Y: tip.Y + half}})
		}
		if names[i] != "" {
			area.FillText(label, vg.Point{X: across(0) - gap/2, Y: tip.Y + label.Font.Size/8}, names[i])
		}
	}
	for i := len(t) - len(leaves) + 1; i < len(t); i++ {
		a, b, x := points[t[i].children[0]], points[t[i].children[1]], across(t[i].height)
		points[i] = vg.Point{X: x, Y: (a.Y + b.Y) / 2}
		for _, child := range t[i].children {
			area.StrokeLine2(draw.LineStyle{Color: colour(t[child]), Width: pen}, points[child].X, points[child].Y, x, points[child].Y)
		}
		area.StrokeLine2(draw.LineStyle{Color: colour(t[i]), Width: pen}, x, a.Y+pen/2, x, b.Y-pen/2)
	}
}

func (d Dendrogram) nameOf(t tree, leaf int) string {
	switch {
	case leaf >= t.rows():
		return fmt.Sprintf("(%d rows)", t[leaf].size)
	case d.LeafNames != nil:
		return d.LeafNames[leaf]
	default:
		return fmt.Sprint(leaf)
	}
}
