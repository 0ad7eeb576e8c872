package plot

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"io"
	"path/filepath"
	"strings"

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

// The formats. In both the points of a scatter plot are an image; in SVG the rest is lines and text.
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

// picture is a plot of any kind, before its format is chosen.
type picture struct {
	name          string // of its settings, for errors
	width, height int
	compose       func(inMargins draw.Canvas, pixel vg.Length) error
}

func (p picture) save(ctx context.Context, path string) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	drawn, err := p.draw(ctx, format)
	if err != nil {
		return fmt.Errorf("%s.Save: %w", p.name, err)
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := drawn.WriteTo(w)
		return cmp.Or(err, ctx.Err())
	})
}

func (p picture) encode(ctx context.Context, w io.Writer, format Format) error {
	drawn, err := p.draw(ctx, format)
	if err == nil {
		_, err = drawn.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("%s.Encode: %w", p.name, err)
	}
	return nil
}

func (p picture) draw(ctx context.Context, format Format) (io.WriterTo, error) {
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	p.width, p.height = cmp.Or(p.width, p.height*4/3, 1600), cmp.Or(p.height, p.width*3/4, 1200)
	for _, side := range []data.SettingError{{Field: "Width", Value: p.width}, {Field: "Height", Value: p.height}} {
		if pixels := side.Value.(int); pixels < 240 || pixels > 8192 {
			side.Want = "from 240 to 8192"
			return nil, &side
		}
	}
	// Text keeps its share of the picture, whatever the number of pixels.
	dpi := max(48, min(p.width*72/720, p.height*72/540))
	pixel := vg.Inch / vg.Length(dpi)
	width, height := vg.Length(p.width)*pixel, vg.Length(p.height)*pixel
	var canvas vg.CanvasWriterTo
	switch format {
	case PNG:
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))}
	case SVG:
		canvas = svgCanvas{vgsvg.New(width, height)}
	default:
		return nil, &data.SettingError{Field: "format", Value: format, Want: "png or svg"}
	}
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	return canvas, p.compose(draw.Crop(c, margin, -margin, margin, -margin), pixel)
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
