package plot

import (
	"cmp"
	"fmt"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/data"
)

type class struct {
	name   string
	size   int
	noise  bool
	colour color.RGBA
	weight uint64 // the weight of one of its points in the colour of a pixel
}

// classes is the labels that occur, in increasing order, and each row's index among them. rows is nil if there are
// no labels.
type classes struct {
	all  []class
	rows []int32
}

func (c classes) of(row int) int32 {
	if c.rows == nil {
		return 0
	}
	return c.rows[row]
}

func newClasses(labels []int, names []string, rows int) (classes, error) {
	if labels == nil && names == nil {
		return classes{all: []class{{colour: colourOf(0), weight: 1}}}, nil
	}
	if len(labels) != rows {
		return classes{}, &data.ShapeError{What: "number of labels", Got: len(labels), Want: rows}
	}
	index := map[int]int32{}
	for row, label := range labels {
		if names != nil && (label < -1 || label >= len(names)) {
			return classes{}, fmt.Errorf("%w: the label of row %d is %d, and there are %d names", data.ErrInvalidInput, row, label, len(names))
		}
		index[label] = 0
	}
	c := classes{rows: make([]int32, rows)}
	for i, label := range slices.Sorted(maps.Keys(index)) {
		next := class{name: strconv.Itoa(label)}
		if label == -1 {
			next = class{name: "noise", noise: true}
		} else if names != nil {
			next.name = names[label]
		}
		c.all, index[label] = append(c.all, next), int32(i)
	}
	for row, label := range labels {
		c.rows[row] = index[label]
		c.all[c.rows[row]].size++
	}
	c.paint()
	return c, nil
}

// ranked returns noise, if any, and then the classes from the largest down.
func (c classes) ranked() []int {
	order := make([]int, len(c.all))
	for i := range order {
		order[i] = i
	}
	priority := func(i int) int {
		if c.all[i].noise {
			return math.MaxInt
		}
		return c.all[i].size
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(priority(b), priority(a)) })
	return order
}

// paint gives the largest classes the palette, in the order of their labels. The points of a small class
// weigh more, so that it still shows inside a large one.
func (c classes) paint() {
	const usualWeight, maxWeight = 4, 128
	order := c.ranked()
	if first := &c.all[order[0]]; first.noise {
		first.colour, first.weight, order = color.RGBA{0xb4, 0xb4, 0xb4, 0xff}, usualWeight, order[1:]
	}
	for _, i := range order {
		c.all[i].weight = uint64(min(maxWeight, usualWeight*math.Sqrt(float64(c.all[order[0]].size)/float64(c.all[i].size))))
	}
	slices.Sort(order[:min(len(order), len(palette))])
	for place, i := range order {
		c.all[i].colour = colourOf(place)
	}
}

// palette has no grey, which is for noise, and nothing too pale to see on white.
var palette = []uint32{
	0x1f6fc4, 0xf07c00, 0x1e9e3e, 0xd62839, 0x8a4fd0, 0x00b2c4, 0xe858b4, 0x8a5528, 0xc2b400, 0x14285f,
	0x7ccb2b, 0x7d1038, 0x00665c, 0x7fa6ff, 0xff9d8a, 0x5d6b00, 0xc79bf2, 0x4fd6a4, 0xa8008f, 0xd9a35b,
}

func colourOf(i int) color.RGBA {
	if i < len(palette) {
		return color.RGBA{uint8(palette[i] >> 16), uint8(palette[i] >> 8), uint8(palette[i]), 0xff}
	}
	// Steps of the golden angle keep near labels far apart in hue.
	hue, lightness := float64(i)*math.Pi*(3-math.Sqrt(5)), [...]float64{125, 90, 160}[i%3]
	channel := func(third float64) uint8 { return uint8(lightness + 88*math.Cos(hue+third*2*math.Pi/3)) }
	return color.RGBA{channel(0), channel(1), channel(2), 0xff}
}
