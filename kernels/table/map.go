package table

import (
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

func (t table) Map(features []ops.Feature, groups []int32) (*matrix.Storage, error) {
	var silent, owners []int32
	for i := range features {
		if owners = append(owners, slices.Repeat([]int32{int32(i)}, features[i].Width)...); features[i].Width == 0 {
			silent = append(silent, int32(i))
		}
	}
	params, numbers := t.putFeatures(features)
	group := t.NewSideData(gpu.Dense(groups))
	args := tableMapArgs{
		Silent: len(silent), Features: params, Owners: gpu.Put(t.s, append(silent, owners...)), Limit: valid.MaxMagnitude, Failed: gpu.Put(t.s, []int{noRow}),
	}
	defer t.s.Free(params, numbers, group.Memory(), args.Owners, args.Failed)
	result, err := t.Source.Map(len(owners), func(b input.Block, out input.OutputParam) {
		var grid cuda.Grid
		args.Share, grid = t.share(b.Rows, len(silent)+len(owners))
		args.X, args.Groups, args.FirstRow, args.Out = b.Param(), group.Of(b), b.First, out
		args.Out.NonFinite = 0 // NaN is a result like any other here
		launchTableMap(t.s, grid, args)
	})
	if err != nil {
		return nil, err
	}
	err = t.explain(args.Failed, func(x []float64, row int) error {
		group := 0
		if groups != nil {
			group = int(groups[row])
		}
		if t.Float32 {
			return mapAs[float32](x, features, group)
		}
		return mapAs[float64](x, features, group)
	})
	if err != nil {
		return nil, errors.Join(err, result.Close())
	}
	return result, nil
}

// mapAs maps a row in the matrix's own precision, which decides what overflows.
func mapAs[T matrix.Float](x []float64, features []ops.Feature, group int) error {
	row := make([]T, len(x))
	for col, v := range x {
		row[col] = T(v)
	}
	return ops.MapRow(make([]T, ops.Outputs(features)), row, features, group)
}

// putFeatures uploads the features, and the lists that they point into.
func (t table) putFeatures(features []ops.Feature) (params, numbers cuda.Ptr) {
	var all lists
	offsets, list, first := make([][2]int, len(features)), make([]featureParam, len(features)), 0
	for i, f := range features {
		keys := slices.Clip(f.Keys)
		for _, col := range f.Factors {
			keys = append(keys, float64(col))
		}
		offsets[i] = [2]int{all.add(keys), all.add(f.Table)}
		list[i] = featureParam{
			Kind: int(f.Kind), Operand: t.operandOf(f.Operand), FirstOutput: first, Width: f.Width, KeyCount: len(keys),
			Fill: f.Fill, Origin: f.Origin, Scale: f.Scale, Offset: f.Offset, Low: f.Low, High: f.High,
		}
		first += f.Width
	}
	numbers = all.put(t.s)
	for i := range list {
		list[i].Keys, list[i].Table = numbers.Add(offsets[i][0]), numbers.Add(offsets[i][1])
	}
	return gpu.Put(t.s, list), numbers
}
