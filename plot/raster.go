package plot

import (
	"context"
	"image"
	"image/color"
	"math"
)

// accumulator sums the dots on one pixel: their coverage, in sixteenths of a pixel, and their weighted colours.
// The sums are integers, so they do not depend on the order of the points.
type accumulator struct{ coverage, weight, red, green, blue uint64 }

// dotPixel is a pixel of a dot, and how many sixteenths of it the dot covers.
type dotPixel struct {
	dx, dy int
	cover  uint64
}

const full = 16

// dot returns a disc that is smaller the more points there are, down to about a pixel.
func dot(points, width, height int) []dotPixel {
	side := math.Sqrt(float64(width * height))
	radius := max(0.6, min(side/220, 0.17*side/math.Sqrt(float64(points))))
	var disc []dotPixel
	reach := int(radius + 1)
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			if cover := uint64(full * min(1, max(0, radius+0.5-math.Hypot(float64(dx), float64(dy))))); cover > 0 {
				disc = append(disc, dotPixel{dx, dy, cover})
			}
		}
	}
	return disc
}

func rasterise(ctx context.Context, points []float64, classes classes, v view, width, height int) (*image.RGBA, error) {
	pixels, disc := make([]accumulator, width*height), dot(len(points)/2, width, height)
	for i := range len(points) / 2 {
		if i%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		across, up, inside := v.place(points[2*i], points[2*i+1])
		if !inside {
			continue
		}
		x, y, c := int(across*float64(width)), int((1-up)*float64(height)), &classes.all[classes.of(i)]
		for _, d := range disc {
			if x, y := x+d.dx, y+d.dy; uint(x) < uint(width) && uint(y) < uint(height) {
				p, weight := &pixels[y*width+x], d.cover*c.weight
				p.coverage, p.weight = p.coverage+d.cover, p.weight+weight
				p.red, p.green, p.blue = p.red+weight*uint64(c.colour.R), p.green+weight*uint64(c.colour.G), p.blue+weight*uint64(c.colour.B)
			}
		}
	}
	picture, opacity := image.NewRGBA(image.Rect(0, 0, width, height)), opacities(pixels)
	for i, p := range pixels {
		alpha := opacity[min(p.coverage, uint64(len(opacity)-1))]
		onWhite := func(sum uint64) uint8 { return uint8(255.5 - alpha*(255-float64(sum)/float64(max(1, p.weight)))) }
		picture.SetRGBA(i%width, i/width, color.RGBA{onWhite(p.red), onWhite(p.green), onWhite(p.blue), 255})
	}
	return picture, ctx.Err()
}

// opacities maps a pixel's coverage to its opacity by histogram equalisation, so that sparse and dense regions both
// show their structure, and a lone point is still seen.
func opacities(pixels []accumulator) []float64 {
	const lone = 0.5
	counts, inked := make([]int, 1<<16), 0
	for _, p := range pixels {
		if p.coverage >= full {
			counts[min(p.coverage, uint64(len(counts)-1))]++
			inked++
		}
	}
	opacity, atMost := make([]float64, len(counts)), 0
	for coverage := full; coverage < len(opacity); coverage++ {
		atMost += counts[coverage]
		opacity[coverage] = lone + (1-lone)*float64(atMost+1)/float64(inked+1)
	}
	for coverage := range full {
		opacity[coverage] = opacity[full] * float64(coverage) / full
	}
	return opacity
}
