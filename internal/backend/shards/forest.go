package shards

import (
	"context"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Forest joins parts into one operation that is tree-parallel: each part bins its own rows, is given those of all the others,
// and grows a share of the trees.
func Forest(ctx context.Context, in ranks.Input, parts []Part[ops.Forest]) ops.Forest {
	tables := make([]Part[ops.Table], len(parts))
	for i, p := range parts {
		tables[i] = Part[ops.Table]{p.Backend, p.First, p.Rows}
	}
	return &forestOps{Table: Table(ctx, in, tables), set: &set[ops.Forest]{in, ctx, parts}}
}

type forestOps struct {
	ops.Table
	set  *set[ops.Forest]
	bins []uint8 // of all the rows
}

func (f *forestOps) Bin(features []ops.Binned, _ int) error {
	own, err := collect(f.set, func(_ int, p Part[ops.Forest]) ([]uint8, error) {
		if err := p.Backend.Bin(features, f.set.Group.First()+p.First); err != nil {
			return nil, err
		}
		return p.Backend.Bins()
	})
	all, err := f.set.Group.GatherBytes("bins", joinBytes(own), err)
	f.bins = joinBytes(all)
	return err
}

func joinBytes(parts [][]byte) []byte {
	if len(parts) == 1 {
		return parts[0]
	}
	return slices.Concat(parts...)
}

func (f *forestOps) Bins() ([]uint8, error) { return f.bins, nil }

func (f *forestOps) Grow(p *ops.ForestProblem, first, count int, grown func(trees int)) ([]ops.ForestTree, error) {
	group := f.set.Group
	counts, err := group.ConcatInts("parts", []int{len(f.set.parts)})
	if err != nil {
		return nil, err
	}
	before := make([]int, len(counts)+1) // the parts of the ranks before each
	for rank, parts := range counts {
		before[rank+1] = before[rank] + parts
	}
	start := func(part int) int { return part * count / before[len(counts)] }

	whole, trees := *p, make([]ops.ForestTree, count)
	whole.Bins = f.bins
	var done parallel.Tally
	err = f.set.each(func(i int, part Part[ops.Forest]) error {
		from, to := start(before[group.Rank()]+i), start(before[group.Rank()]+i+1)
		if from == to {
			return nil
		}
		share, err := part.Backend.Grow(&whole, first+from, to-from, func(trees int) {
			if done.Add(trees); i == 0 { // which is the calling goroutine
				done.Flush(grown)
			}
		})
		copy(trees[from:], share)
		return err
	})
	if done.Flush(grown); group == nil {
		return trees, err
	}
	for rank, parts := range before {
		before[rank] = start(parts)
	}
	return trees, exchangeTrees(group, trees, before, grown, err)
}

// exchangeTrees fills in the trees of the other ranks, given the first of each and then the total. Each exchange has one
// tree from every rank, so the messages take little memory beside the forest.
func exchangeTrees(group *ranks.Group, trees []ops.ForestTree, starts []int, grown func(trees int), own error) error {
	rounds := 0
	for rank := range starts[1:] {
		rounds = max(rounds, starts[rank+1]-starts[rank])
	}
	for round := range rounds {
		var message []byte
		if i := starts[group.Rank()] + round; i < starts[group.Rank()+1] {
			message = encodeTree(&trees[i])
		}
		messages, err := group.GatherBytes("trees", message, own)
		if err != nil {
			return err
		}
		for rank, theirs := range messages {
			if i := starts[rank] + round; rank != group.Rank() && i < starts[rank+1] {
				trees[i] = decodeTree(theirs)
				grown(1)
			}
		}
	}
	return nil
}

// encodeTree copies a tree's arrays as they lie in memory, since the ranks run one build.
func encodeTree(t *ops.ForestTree) []byte {
	message := binary.LittleEndian.AppendUint64(nil, uint64(t.Width))
	for _, array := range [][]byte{gpu.Bytes(t.Nodes), gpu.Bytes(t.Covers), gpu.Bytes(t.Values), gpu.Bytes(t.Sets), gpu.Bytes(t.Gains)} {
		message = append(binary.LittleEndian.AppendUint64(message, uint64(len(array))), array...)
	}
	return message
}

func decodeTree(message []byte) (t ops.ForestTree) {
	t.Width, message = int(binary.LittleEndian.Uint64(message)), message[8:]
	t.Nodes, message = takeArray[ops.Node](message)
	t.Covers, message = takeArray[float32](message)
	t.Values, message = takeArray[float64](message)
	t.Sets, message = takeArray[uint32](message)
	t.Gains, _ = takeArray[float64](message)
	return t
}

func takeArray[T any](message []byte) (array []T, rest []byte) {
	if size := binary.LittleEndian.Uint64(message); size > 0 {
		array = make([]T, size/uint64(unsafe.Sizeof(array[0])))
	}
	return array, message[8+copy(gpu.Bytes(array), message[8:]):]
}
