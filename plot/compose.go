package plot

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const margin = 10 // points

var ink, faint = color.Gray{Y: 0x22}, color.Gray{Y: 0x77}

func style(size vg.Length, shade color.Color) text.Style {
	return text.Style{Color: shade, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// printable keeps text to one line of characters that XML allows. The invisible joiners stay, since Persian words and emoji are spelled with them.
func printable(s string, most int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) {
			return ' '
		}
		return r
	}, s))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}

// fitted shortens a name until it is no wider than this.
func fitted(name string, in text.Style, width vg.Length) (short string) {
	for most := 40; most == 40 || most > 2 && in.Width(short) > width; most-- {
		short = printable(name, most)
	}
	return short
}

func newAxes(title, xLabel, yLabel string, view view) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = printable(title, 100), printable(xLabel, 80), printable(yLabel, 80)
	p.Title.TextStyle.Font, p.Title.TextStyle.Color, p.Title.Padding = style(14, ink).Font, ink, 6
	for i, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max, axis.Padding = view.low[i], view.high[i], 0
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = style(11, ink).Font, ink
		axis.Tick.Label.Font, axis.Tick.Label.Color = style(9, faint).Font, faint
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Tick.Marker = faint, faint, 4, plot.TickerFunc(ticks)
	}
	return p
}

func (s Scatter) compose(ctx context.Context, c draw.Canvas, pixel vg.Length, points []float64, classes classes) error {
	listed := classes.listed(c)
	c = classes.drawLegend(c, listed)

	view := viewOf(points, s.KeepOutliers)
	if view.outliers > 0 {
		note := style(9, faint)
		c.FillText(note, c.Min, outlierNote(view.outliers))
		c = draw.Crop(c, 0, 0, 14, 0)
	}
	p := newAxes(s.Title, s.XLabel, s.YLabel, view)
	p.Draw(c)

	area := p.DataCanvas(c)
	// Whole pixels keep the image sharp, and one is left clear of each axis.
	snap := func(v vg.Length) int { return int(math.Round(float64(v / pixel))) }
	bounds := image.Rect(snap(area.Min.X)+1, snap(area.Min.Y)+1, snap(area.Max.X), snap(area.Max.Y))
	picture, err := rasterise(ctx, points, classes, view, max(1, bounds.Dx()), max(1, bounds.Dy()))
	if err != nil {
		return err
	}
	corner := func(p image.Point) vg.Point { return vg.Point{X: vg.Length(p.X) * pixel, Y: vg.Length(p.Y) * pixel} }
	area.DrawImage(vg.Rectangle{Min: corner(bounds.Min), Max: corner(bounds.Max)}, picture)
	drawOutliers(area, points, classes, view)
	if len(classes.all) > len(palette) { // colours alone no longer tell them apart
		classes.drawNames(area, listed, points, view)
	}
	return nil
}

func outlierNote(count int) string {
	if count == 1 {
		return "1 point lies far outside the axes; a cross at the edge marks it"
	}
	return fmt.Sprintf("%d points lie far outside the axes; crosses at the edge mark them", count)
}

// drawOutliers draws at most one cross at each of a few places along the edge.
func drawOutliers(area draw.Canvas, points []float64, classes classes, v view) {
	const places = 100
	var marks [places + 1][places + 1]int32 // a class, plus one
	for i := range len(points) / 2 {
		if x, y, inside := v.place(points[2*i], points[2*i+1]); !inside {
			mark := &marks[int(min(max(x, 0), 1)*places)][int(min(max(y, 0), 1)*places)]
			*mark = max(*mark, classes.of(i)+1)
		}
	}
	for x := range marks {
		for y, mark := range &marks[x] {
			if mark > 0 {
				cross := draw.GlyphStyle{Color: classes.all[mark-1].colour, Radius: 4, Shape: draw.CrossGlyph{}}
				area.DrawGlyphNoClip(cross, vg.Point{X: area.X(float64(x) / places), Y: area.Y(float64(y) / places)})
			}
		}
	}
}

// ticks are at round numbers. The default ones panic or overlap on very large or narrow ranges.
func ticks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/4)))
	for _, factor := range []float64{5, 2} {
		if (high-low)/(step*factor) >= 4 {
			step *= factor
			break
		}
	}
	digits := max(6, 1+int(math.Log10(max(-low, high)/step)+1))
	var marks []plot.Tick
	for i := range 12 {
		if v := (math.Ceil(low/step) + float64(i)) * step; v <= high {
			marks = append(marks, plot.Tick{Value: v, Label: fmt.Sprintf("%.*g", digits, v)})
		}
	}
	return marks
}
