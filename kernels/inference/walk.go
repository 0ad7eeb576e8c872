package inference

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// The shape of a block of walk.cu. BenchmarkBlockShapes tries others.
var (
	blockThreads = 256
	tileBytes    = 32 << 10 // of keys, which leaves room for several blocks and for the nodes in L1
)

const walksPerThread = 4

// walker is an ensemble on the device.
type walker struct {
	s        *gpu.Session
	ensemble ensembleParam
	isNarrow bool
	memory   cuda.Ptr
}

func newWalker(s *gpu.Session, m *packed.Model, isFloat32 bool) *walker {
	l := m.Layout()
	w := &walker{s: s, isNarrow: isFloat32 && m.Narrow() != nil, ensemble: ensembleParam{
		TreeCount: len(l.Trees), SlotCount: len(l.Slots), LastPlain: len(l.PlainCols), FirstCategorical: l.FirstCategorical, Outputs: len(m.Ensemble.Base),
	}}
	var nodes []byte
	if w.isNarrow {
		nodes = gpu.Bytes(m.Narrow())
	} else {
		nodes = gpu.Bytes(m.Wide())
	}
	slots, lookups := slotsOf(l)
	e := &w.ensemble
	w.memory = putAll(s, []hostArray{
		{&e.Base, gpu.Bytes(m.Ensemble.Base)}, {&e.Trees, gpu.Bytes(l.Trees)}, {&e.Slots, gpu.Bytes(slots)}, {&e.Lookups, gpu.Bytes(lookups)},
		{&e.Sets, gpu.Bytes(l.Sets)}, {&e.Nodes, nodes}, {&e.Values, gpu.Bytes(l.Values)}, {&e.Entries, gpu.Bytes(l.Entries)},
	})
	return w
}

func slotsOf(l *packed.Layout) (slots []slotParam, lookups []int32) {
	for _, s := range l.Slots {
		slots = append(slots, slotParam{
			Col: s.Col, ZeroIsMissing: launch.Flag(s.ZeroIsMissing), Float32Code: launch.Flag(s.Float32Code), Categorical: launch.Flag(s.Categorical),
			HasLookup: launch.Flag(s.Lookup != nil), FirstKey: len(lookups), Keys: len(s.Keys),
		})
		lookups = append(lookups, s.Keys...)
	}
	return slots, lookups
}

type hostArray struct {
	onDevice *cuda.Ptr
	bytes    []byte
}

// putAll uploads arrays into one allocation, which it returns. Small ones go together, since each transfer costs a wait.
func putAll(s *gpu.Session, arrays []hostArray) cuda.Ptr {
	const togetherBytes = 1 << 20
	var slab launch.Slab
	for _, a := range arrays {
		slab = append(slab, launch.Array(a.onDevice, len(a.bytes)))
	}
	memory := slab.Alloc(s)
	together := make([]byte, 0, min(slab.Bytes(), togetherBytes))
	var parts []gpu.Part
	for _, a := range arrays {
		if start := int(*a.onDevice - memory); start+len(a.bytes) <= cap(together) {
			together = append(together[:start], a.bytes...)
		} else {
			parts = append(parts, gpu.Part{To: *a.onDevice, From: gpu.Dense(a.bytes)})
		}
	}
	_ = s.Feed(append(parts, gpu.Part{To: memory, From: gpu.Dense(together)}), func(int) {})
	return memory
}

// keyBytes returns the size of one row's keys.
func (w *walker) keyBytes() int { return w.ensemble.SlotCount * (8 - 4*launch.Flag(w.isNarrow)) }

// spilledBytes returns the scratch memory that a row needs for its keys, which is none if they fit in shared memory.
func (w *walker) spilledBytes() int { return w.keyBytes() * launch.Flag(w.keyBytes() > tileBytes) }

// sum queues the walks of some rows. sums gets a plane for each output, and spilled has spilledBytes for each row.
func (w *walker) sum(b input.Block, sums, spilled, firstRefused cuda.Ptr) {
	// Few rows get small tiles too, so that every multiprocessor has some, but no more threads than their trees can use.
	const tilesPerMultiprocessor = 4
	wanted := max(b.Rows/(tilesPerMultiprocessor*w.s.Device().Multiprocessors), 2*blockThreads*walksPerThread/max(w.ensemble.TreeCount, 1))
	rowBits := bits.Len(uint(max(min(wanted, tileBytes/w.keyBytes(), blockThreads), 1))) - 1
	grid := cuda.Grid{Blocks: parallel.CeilDiv(b.Rows, 1<<rowBits), Threads: blockThreads}
	if 1<<rowBits < blockThreads {
		grid.SharedBytes = 8 * walksPerThread * blockThreads
	}
	if w.spilledBytes() == 0 {
		grid.SharedBytes, spilled = grid.SharedBytes+w.keyBytes()<<rowBits, 0
	}
	kernel := launchSumLeavesWide
	if w.isNarrow {
		kernel = launchSumLeavesNarrow
	}
	kernel(w.s, grid, sumLeavesArgs{
		X: b.Param(), Ensemble: w.ensemble, Tiling: tilingParam{RowBits: rowBits, Spilled: spilled},
		Refusal: refusalParam{Limit: valid.MaxMagnitude, FirstRow: b.First, Index: firstRefused}, Sums: sums,
	})
}
