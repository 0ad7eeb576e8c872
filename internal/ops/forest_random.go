package ops

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
)

// A forest's randomness is counter-based, so that it does not depend on the order in which trees and nodes are grown.

// BagKey returns the key of a tree's bootstrap sample.
func (p *ForestProblem) BagKey(tree int) uint64 { return rng.SplitMix64(p.Seed, 2*uint64(tree)) }

// RootKey returns the key of a tree's root.
func (p *ForestProblem) RootKey(tree int) uint64 { return rng.SplitMix64(p.Seed, 2*uint64(tree)+1) }

// ChildKey returns the key of a node's left child for side 0, and of its right one for side 1.
func ChildKey(key uint64, side int) uint64 { return rng.SplitMix64(key, 1+uint64(side)) }

// Alias is a row's entry in Walker's alias table: a draw keeps the row with probability Keep/2^32, and otherwise takes Other.
type Alias struct {
	Keep  uint32
	Other int32
}

// Draw returns the i-th row of a bootstrap sample.
func (p *ForestProblem) Draw(bagKey uint64, i int) int {
	row, fraction := bits.Mul64(rng.SplitMix64(bagKey, uint64(i)), uint64(p.Rows))
	if p.Aliases != nil && uint32(fraction>>32) >= p.Aliases[row].Keep {
		return int(p.Aliases[row].Other)
	}
	return int(row)
}

// FeatureDraw is a node's random order of the features. Any place in it can be read alone, so it needs no memory: it is a keyed
// bijection of a power of two, with cycle walking and a last rotation, as in Kensler, "Correlated Multi-Jittered Sampling" (2013).
type FeatureDraw struct {
	random                          uint64
	features, mask, shift, rotation uint32
}

// DrawFeatures returns the order of the node with this key.
func DrawFeatures(key uint64, features int) FeatureDraw {
	width := uint32(max(bits.Len32(uint32(features-1)), 4)) // fewer bits would leave the rounds too little to mix
	return FeatureDraw{
		random: rng.SplitMix64(key, 0), features: uint32(features), mask: 1<<width - 1, shift: width / 2,
		rotation: uint32(key >> 32 * uint64(features) >> 32),
	}
}

// At returns the i-th feature.
func (d *FeatureDraw) At(i int) int {
	x := uint32(i)
	for {
		for round := range 6 {
			k := uint32(d.random >> (9 * round))
			x = (x*(k>>4|1) + k) & d.mask
			x ^= x >> d.shift
		}
		if x < d.features {
			break
		}
	}
	if x += d.rotation; x >= d.features {
		x -= d.features
	}
	return int(x)
}
