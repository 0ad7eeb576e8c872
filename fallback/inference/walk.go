package inference

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/num/packed"
)

//go:generate go run -C ../../tools ./asmgen -group trees -out ../fallback/inference/walk_amd64.s -stubs ../fallback/inference/walk_stubs_amd64.go -pkg inference

// walk takes groups of walks to their leaves, whose Thresholds it lists. A step waits for two loads in turn, so a group's lanes go
// in lockstep to keep the core busy.
//
// With cells of one row, start is the first of an array, and each group goes through other trees. With cells of several rows,
// every group has the same start and cells of its own.
func walk[K packed.Key, H packed.Half, C cell[K]](l *packed.Layout, nodes []packed.Node[K, H], cells []C, start *packed.Start, hasSets bool, leaves []uint32) {
	cellStride, startStride, groups := 2*len(l.Slots), 0, len(leaves)/lanes
	if len(cells[0]) == 1 {
		cellStride, startStride = 0, 1
	}
	if size := int(unsafe.Sizeof(cells[0])); useAssembly {
		walkAssembly(size, hasSets, &leaves[0], &start.Roots[0], (*byte)(unsafe.Pointer(&nodes[0])), (*byte)(unsafe.Pointer(&cells[0])),
			&l.Sets[0], 2*l.FirstCategorical-1, groups, cellStride*size, startStride*int(unsafe.Sizeof(*start)))
		return
	}
	starts := unsafe.Slice(start, 1+startStride*(groups-1))
	for group := range groups {
		at := leaves[group*lanes:][:lanes]
		copy(at, starts[group*startStride].Roots[:])
		walkGo(l, nodes, cells[group*cellStride:], at)
	}
}

// walkGo takes one group down, and replaces each root by its leaf's Threshold.
func walkGo[K packed.Key, H packed.Half, C cell[K]](l *packed.Layout, nodes []packed.Node[K, H], cells []C, at []uint32) {
	firstSetTest := 2 * l.FirstCategorical
	for children := H(1); children != 0; {
		children = 0
		for lane, i := range at {
			n := &nodes[i]
			key, right := cells[n.Test][uint(lane)%uint(len(cells[0]))], uint32(0)
			if int(n.Test) >= firstSetTest && isInSet(l.Sets[n.Threshold:], uint32(key)) {
				key = 0
			}
			if key > n.Threshold {
				right = 1
			}
			at[lane], children = i+uint32(n.Child)+right, children|n.Child
		}
	}
	for lane, i := range at {
		at[lane] = uint32(nodes[i].Threshold)
	}
}

func isInSet(set []uint32, key uint32) bool {
	word := key << 1 >> 6
	return word <= set[0] && set[word]>>(key%32)&1 != 0
}
