package plot

import (
	"context"
	"image"
	"image/color"
	"math"
)

// deposit is the ink on a pixel. Its sums are integers, so they do not depend on the order of the points.
type deposit struct{ weight, say, red, green, blue uint64 }

// dab is a pixel of a dot, and how many sixteenths of it the dot covers.
type dab struct {
	dx, dy int
	cover  uint64
}

const full = 16

// dot returns a disc that is smaller the more points there are, down to about a pixel.
func dot(points, width, height int) []dab {
	side := math.Sqrt(float64(width * height))
	radius := max(0.6, min(side/220, 0.17*side/math.Sqrt(float64(points))))
	var dabs []dab
	reach := int(radius + 1)
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			if cover := uint64(full * min(1, max(0, radius+0.5-math.Hypot(float64(dx), float64(dy))))); cover > 0 {
				dabs = append(dabs, dab{dx, dy, cover})
			}
		}
	}
	return dabs
}

func rasterise(ctx context.Context, points []float64, classes classes, v view, width, height int) (*image.RGBA, error) {
	deposits, dabs := make([]deposit, width*height), dot(len(points)/2, width, height)
	for i := range len(points) / 2 {
		if i%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		across, up, inside := v.place(points[2*i], points[2*i+1])
		if !inside {
			continue
		}
		x, y, c := int(across*float64(width)), int((1-up)*float64(height)), &classes.all[classes.of(i)]
		for _, d := range dabs {
			if x, y := x+d.dx, y+d.dy; uint(x) < uint(width) && uint(y) < uint(height) {
				p, say := &deposits[y*width+x], d.cover*c.say
				p.weight, p.say = p.weight+d.cover, p.say+say
				p.red, p.green, p.blue = p.red+say*uint64(c.colour.R), p.green+say*uint64(c.colour.G), p.blue+say*uint64(c.colour.B)
			}
		}
	}
	picture, opacity := image.NewRGBA(image.Rect(0, 0, width, height)), opacities(deposits)
	for i, p := range deposits {
		alpha := opacity[min(p.weight, uint64(len(opacity)-1))]
		onWhite := func(sum uint64) uint8 { return uint8(255.5 - alpha*(255-float64(sum)/float64(max(1, p.say)))) }
		picture.SetRGBA(i%width, i/width, color.RGBA{onWhite(p.red), onWhite(p.green), onWhite(p.blue), 255})
	}
	return picture, ctx.Err()
}

// opacities maps a pixel's weight to its strength by rank, so that sparse and dense parts both show their
// structure, and a lone point is still seen.
func opacities(deposits []deposit) []float64 {
	const lone = 0.5
	counts, inked := make([]int, 1<<16), 0
	for _, p := range deposits {
		if p.weight >= full {
			counts[min(p.weight, uint64(len(counts)-1))]++
			inked++
		}
	}
	opacity, atMost := make([]float64, len(counts)), 0
	for weight := full; weight < len(opacity); weight++ {
		atMost += counts[weight]
		opacity[weight] = lone + (1-lone)*float64(atMost+1)/float64(inked+1)
	}
	for weight := range full {
		opacity[weight] = opacity[full] * float64(weight) / full
	}
	return opacity
}
