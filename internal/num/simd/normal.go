package simd

import "math"

//go:generate go run -C ../../../tools ./asmgen -group normal -out ../internal/num/simd/normal_amd64.s -stubs ../internal/num/simd/normal_stubs_amd64.go -pkg simd

// The routines here evaluate normal densities, and every back end reproduces them to the bit. They take a tile: some
// rows, transposed, so that a vector holds one column of several rows and few columns waste no lanes.

const (
	// NormalRows is the rows of a tile that the assembly takes. Any other number is left to plain Go.
	NormalRows = 24
	// TriangleStrip is the rows in a strip of a Triangle. Zeros pad a tile's columns to a multiple of it.
	TriangleStrip = 4
)

// Triangle is a lower triangular matrix, packed in strips of rows. A strip has its columns one after another, up to the
// last that reaches the diagonal.
type Triangle []float64

// TriangleSize returns the length of a Triangle whose side is a multiple of TriangleStrip.
func TriangleSize(side int) int { return side * (side + TriangleStrip) / 2 }

// Set sets an element that is on or below the diagonal.
func (t Triangle) Set(row, col int, v float64) {
	t[TriangleSize(row&^(TriangleStrip-1))+col*TriangleStrip+row%TriangleStrip] = v
}

// ToTile copies the listed rows of x, which it trusts to be in range, to a tile. It returns about the sum of their squares.
func ToTile[T Float](tile []float64, x Block[T], list []int32) (squares float64) {
	tile = tile[:len(list)*padded(x.Cols, TriangleStrip)]
	if len(list) == NormalRows && useAVX2 {
		return toTileAVX2(&tile[0], x.address(), x.isFloat32(), len(list), x.Cols, x.strideBytes(), &list[0])
	}
	clear(tile[len(list)*x.Cols:])
	for i, row := range list {
		for col, v := range x.Row(int(row)) {
			tile[col*len(list)+i], squares = float64(v), squares+float64(float64(v)*float64(v))
		}
	}
	return squares
}

// Whiten writes factor (x - mean) to the tile out, for each row x of a tile that has a column for each of mean. Each
// result is one chain of fused multiply-adds from zero, in the order of the columns.
func Whiten(out, tile, mean []float64, factor Triangle) {
	cols := len(mean)
	out, factor = out[:len(tile)], factor[:TriangleSize(cols)]
	switch {
	case len(tile) != cols*NormalRows || !useAVX2:
		whitenGo(out, tile, mean, factor)
	case useAVX512:
		whitenAVX512(&out[0], &tile[0], &mean[0], &factor[0], cols)
	default:
		whitenAVX2(&out[0], &tile[0], &mean[0], &factor[0], cols)
		whitenAVX2(&out[NormalRows/2], &tile[NormalRows/2], &mean[0], &factor[0], cols)
	}
}

// whitenGo takes the strips from the last to the first, so that their results can replace the differences.
func whitenGo(out, tile, mean []float64, factor Triangle) {
	rows := len(tile) / len(mean)
	for row := range rows {
		for col, m := range mean {
			out[col*rows+row] = tile[col*rows+row] - m
		}
		for first := len(mean) - TriangleStrip; first >= 0; first -= TriangleStrip {
			var y0, y1, y2, y3 float64
			for strip, at := factor[TriangleSize(first):TriangleSize(first+TriangleStrip)], row; len(strip) >= 4; strip, at = strip[4:], at+rows {
				v := out[at]
				y0, y1, y2, y3 = math.FMA(v, strip[0], y0), math.FMA(v, strip[1], y1), math.FMA(v, strip[2], y2), math.FMA(v, strip[3], y3)
			}
			y := out[first*rows+row:]
			y[0], y[rows], y[2*rows], y[3*rows] = y0, y1, y2, y3
		}
	}
}

// LogNormal sets the score of each row x of a tile to bias - |(x - mean) scale|^2 / 2. Four running sums take every fourth
// column by fused multiply-add, and are then added pairwise. A score only falls as they grow, so the sums may stop early:
// a score that is under its floor may be replaced by a greater one that is under it too.
func LogNormal(scores, floors, tile, mean, scale []float64, bias float64) {
	const half = NormalRows / 2
	cols := len(mean)
	floors, tile, scale = floors[:len(scores)], tile[:len(scores)*cols], scale[:cols]
	switch {
	case len(scores) != NormalRows || !useAVX2:
		logNormalGo(scores, tile, mean, scale, bias)
	case useAVX512:
		logNormalAVX512(&scores[0], &floors[0], &tile[0], &mean[0], &scale[0], cols, bias)
	default:
		logNormalAVX2(&scores[0], &floors[0], &tile[0], &mean[0], &scale[0], cols, bias)
		logNormalAVX2(&scores[half], &floors[half], &tile[half], &mean[0], &scale[0], cols, bias)
	}
}

// LogCorrelated is [LogNormal] with the result of [Whiten] in place of (x - mean) scale. The scratch memory has room for
// a tile with TriangleStrip more columns.
func LogCorrelated(scores, floors, scratch, tile, mean []float64, factor Triangle, bias float64) {
	const half = NormalRows / 2
	rows, cols := len(scores), len(mean)
	floors, scratch, tile, factor = floors[:rows], scratch[:rows*(cols+TriangleStrip)], tile[:rows*cols], factor[:TriangleSize(cols)]
	switch {
	case rows != NormalRows || !useAVX2:
		whitenGo(scratch, tile, mean, factor)
		logNormalGo(scores, scratch[:len(tile)], nil, nil, bias)
	case useAVX512:
		logCorrelatedAVX512(&scores[0], &floors[0], &scratch[0], &tile[0], &mean[0], &factor[0], cols, bias)
	default:
		logCorrelatedAVX2(&scores[0], &floors[0], &scratch[0], &tile[0], &mean[0], &factor[0], cols, bias)
		logCorrelatedAVX2(&scores[half], &floors[half], &scratch[0], &tile[half], &mean[0], &factor[0], cols, bias)
	}
}

// logNormalGo takes the tile as it is if mean is nil.
func logNormalGo(scores, tile, mean, scale []float64, bias float64) {
	rows := len(scores)
	for row := range scores {
		var sums [4]float64
		for col := range len(tile) / rows {
			y := tile[col*rows+row]
			if mean != nil {
				y = float64((y - mean[col]) * scale[col])
			}
			sums[col&3] = math.FMA(y, y, sums[col&3])
		}
		scores[row] = math.FMA((sums[0]+sums[1])+(sums[2]+sums[3]), -0.5, bias)
	}
}
