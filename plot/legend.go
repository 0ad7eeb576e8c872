package plot

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const lineHeight, swatch, gap = 15, 13, 10 // points

// listed returns the largest classes that a legend has room for, in order.
func (c classes) listed(canvas draw.Canvas) []int {
	listed := c.ranked()
	if lines := int(canvas.Size().Y / lineHeight); len(listed) > lines {
		listed = listed[:min(lines-1, len(palette))]
	}
	slices.Sort(listed)
	return listed
}

// drawLegend draws at the right of the canvas, and returns the rest of it.
func (c classes) drawLegend(canvas draw.Canvas, listed []int) draw.Canvas {
	if c.rows == nil {
		return canvas
	}
	more := ""
	if len(listed) < len(c.all) {
		more = fmt.Sprintf("and %d more", len(c.all)-len(listed))
	}
	entries := make([]legendEntry, len(listed))
	for line, i := range listed {
		entries[line] = legendEntry{c.all[i].colour, c.all[i].name, strconv.Itoa(c.all[i].size)}
	}
	return drawLegend(canvas, entries, more)
}

type legendEntry struct {
	colour       color.Color
	name, figure string
}

// drawLegend draws the entries, and then the line more, at the right of the canvas. It returns the rest of it.
func drawLegend(canvas draw.Canvas, entries []legendEntry, more string) draw.Canvas {
	name, count := style(10, ink), style(9, faint)
	name.YAlign, count.YAlign, count.XAlign = text.YCenter, text.YCenter, text.XRight
	width, names := count.Width(more), make([]string, len(entries))
	for line, entry := range entries {
		names[line] = fitted(entry.name, name, canvas.Size().X/4)
		width = max(width, swatch+name.Width(names[line])+gap+count.Width(entry.figure))
	}
	left, y := canvas.Max.X-width, canvas.Max.Y-lineHeight/2
	for line, entry := range entries {
		canvas.DrawGlyph(draw.GlyphStyle{Color: entry.colour, Radius: 4, Shape: draw.CircleGlyph{}}, vg.Point{X: left + 4, Y: y - 1})
		canvas.FillText(name, vg.Point{X: left + swatch, Y: y}, names[line])
		canvas.FillText(count, vg.Point{X: canvas.Max.X, Y: y}, entry.figure)
		y -= lineHeight
	}
	canvas.FillText(count, vg.Point{X: canvas.Max.X, Y: y}, more)
	return draw.Crop(canvas, 0, -width-2*gap, 0, 0)
}

// drawNames writes the name of each listed class just above its median, unless another name is there.
func (c classes) drawNames(area draw.Canvas, listed []int, points []float64, v view) {
	coordinates := make([]*[2][]float64, len(c.all))
	for _, i := range listed {
		coordinates[i] = new([2][]float64)
	}
	for row, i := range c.rows {
		if own := coordinates[i]; own != nil {
			own[0], own[1] = append(own[0], points[2*row]), append(own[1], points[2*row+1])
		}
	}
	median := func(values []float64) float64 { slices.Sort(values); return values[len(values)/2] }
	label := style(8, ink)
	label.XAlign, label.YAlign = text.XCenter, text.YCenter
	var taken []vg.Rectangle
	for _, i := range listed {
		across, up, inside := v.place(median(coordinates[i][0]), median(coordinates[i][1]))
		name, centre := printable(c.all[i].name, 16), vg.Point{X: area.X(across), Y: area.Y(up) + 8}
		half := vg.Point{X: label.Width(name)/2 + 1, Y: 4.5}
		box := vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}
		overlaps := func(r vg.Rectangle) bool {
			return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
		}
		if inside && !c.all[i].noise && !slices.ContainsFunc(taken, overlaps) {
			area.SetColor(color.NRGBA{0xff, 0xff, 0xff, 0x90})
			area.Fill(box.Path())
			area.FillText(label, centre.Add(vg.Point{Y: 1}), name)
			taken = append(taken, box)
		}
	}
}
