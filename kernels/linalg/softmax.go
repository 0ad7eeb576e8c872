package linalg

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// As in softmax.cuh and softmax_hopper.cu.
const (
	softmaxSide, softmaxChunkCols, softmaxWarps = 64, 32, 8
	softmaxTileBytes                            = 2 * softmaxSide * softmaxSide
	hopperDown, hopperAcross, hopperStages      = 3, 4, 8
)

// exactSoftmax is ops.Softmax in float64, whatever precision is asked for. It needs no more memory than the staged loss.
type exactSoftmax struct{ stagedLoss }

// softmax adds the fp16 kernels of softmax.cu.
type softmax struct {
	exactSoftmax
	hopper               bool // the GEMMs are those of softmax_hopper.cu
	blockRows            int
	classTiles, colTiles int

	rows       halvesParam
	keeps, has bool // rows has room for all the rows, not only a block's; and they are in it
	model      halfModelParam
	block      softmaxBlockParam

	units, scales, partials, totals, memory cuda.Ptr
	halfValue, termSums                     accumulator
}

func (m matrixOps) Softmax(o ops.Objective, units []float64) ops.Softmax {
	exact := exactSoftmax{m.newStagedLoss(m.newLoss(o))}
	if m.isShortOfMemory() {
		return exact
	}
	l := &softmax{exactSoftmax: exact, classTiles: softmaxTiles(o.Outputs), colTiles: softmaxTiles(m.Cols)}
	device := m.s.Device()
	l.hopper = device.Major == 9 && device.Minor == 0 && !launch.PortableOnly && !device.Lacks(softmaxScoresHopperKernel)
	scales := make([]float64, len(units))
	for col, unit := range units {
		if unit > 0 {
			scales[col] = 1 / unit
		}
	}
	l.units, l.scales, l.blockRows = gpu.Put(m.s, units), gpu.Put(m.s, scales), m.PassRows(4*softmaxSide*l.classTiles)
	rowTiles := softmaxTiles(l.blockRows)
	l.rows.Chunks, l.model.Chunks, l.model.Tiles = 2*l.colTiles, 4*l.colTiles, l.classTiles
	l.block.ClassTiles, l.block.Terms.Chunks = l.classTiles, 4*l.classTiles
	l.memory = launch.Slab{
		launch.Array(&l.model.Units, 2*l.classTiles*l.colTiles*softmaxTileBytes), launch.Array(&l.model.Affine, 8*softmaxSide*l.classTiles),
		launch.Array(&l.block.Terms.Units, 2*rowTiles*l.classTiles*softmaxTileBytes), launch.Array(&l.block.Tiles, 8*softmaxSide*rowTiles*l.classTiles),
		launch.Array(&l.block.Own, 4*softmaxSide*rowTiles), launch.Array(&l.block.Totals, 16*softmaxSide*rowTiles),
		launch.Array(&l.partials, 2*softmaxTileBytes*l.colTiles*l.classTiles*max(l.productSlices(rowTiles, 1), 2*l.productSlices(rowTiles, 2))),
		launch.Array(&l.totals, 2*8*l.outputs*(m.Cols+1)),
	}.Alloc(m.s)
	l.halfValue = newAccumulator(m.s, 1, threadsIn(launch.GridStride(m.s, rowTiles*softmaxSide))/launch.WarpThreads)
	l.termSums = newAccumulator(m.s, 2*softmaxSide*l.classTiles, l.residualSlices(rowTiles))

	// Without room for a copy of all the rows, each block is quantised again on every pass.
	if m.IsWhole() {
		l.rows.Units = m.s.AllocSpare(softmaxTiles(m.Rows) * l.colTiles * softmaxTileBytes)
	}
	if l.keeps = l.rows.Units != 0; !l.keeps {
		if m.IsWhole() {
			l.blockRows = min(l.blockRows, m.PassRows(8*softmaxSide*l.colTiles))
		}
		l.rows.Units = m.s.Alloc(softmaxTiles(l.blockRows) * l.colTiles * softmaxTileBytes)
	}
	return l
}

func softmaxTiles(count int) int { return parallel.CeilDiv(count, softmaxSide) }

func hopperTasks(down, across int) int {
	return parallel.CeilDiv(down, hopperDown) * parallel.CeilDiv(across, hopperAcross)
}

// hopperGrid is persistent blocks, with a warpgroup for each tile down and one for the producer.
func (l *softmax) hopperGrid(tasks int) cuda.Grid {
	const alignment, warpgroupThreads = 1024, 128
	return cuda.Grid{
		Blocks: min(tasks, l.s.Device().Multiprocessors), Threads: warpgroupThreads * (hopperDown + 1),
		SharedBytes: hopperStages*(hopperDown+hopperAcross)*softmaxTileBytes/2 + alignment,
	}
}

// productSlices is the split-K factor that fills the device, with this many terms for each class.
func (l *softmax) productSlices(rowTiles, parts int) int {
	const minTiles = 4 // so that partial results are small compared with the rows
	workers, tasks := 2*softmaxWarps*l.s.Device().Multiprocessors, parts*l.classTiles*parallel.RoundUp(l.colTiles, 2)
	if l.hopper {
		workers, tasks = l.s.Device().Multiprocessors, hopperTasks(l.colTiles, parts*l.classTiles)
	}
	if workers%tasks > workers/8 { // whole slices would leave many workers idle
		workers *= 3
	}
	return max(1, min(workers/tasks, rowTiles/minTiles))
}

func (l *softmax) residualSlices(rowTiles int) int {
	return max(1, min(softmaxWarps*l.s.Device().Multiprocessors/l.classTiles, rowTiles))
}

func (l *softmax) At(r ops.SoftmaxRequest) (value float64, exact bool, err error) {
	if r.Precision == ops.Double {
		return l.exactSoftmax.At(r)
	}
	value, err = l.inHalves(r)
	return value, false, err
}

func (l exactSoftmax) At(r ops.SoftmaxRequest) (value float64, exact bool, err error) {
	// The gradient's memory serves for both transfers, since touching new memory would take longer than they do.
	coef, _ := ops.SplitBias(r.Gradient, r.Point, l.Cols)
	value, err = l.inPlace(r.Gradient, r.Curvature)
	for _, result := range [][]float64{r.Gradient, r.Curvature} {
		if result != nil {
			ops.JoinBias(result, result[:len(coef)], slices.Clone(result[len(coef):]))
		}
	}
	return value, true, err
}

func (l *softmax) inHalves(r ops.SoftmaxRequest) (float64, error) {
	parts := 1 + launch.Flag(r.Curvature != nil)
	l.s.Upload(l.point, gpu.Dense(r.Point))
	l.s.Fill(l.totals, 0, 8*parts*len(r.Point))
	l.s.Fill(l.termSums.totals, 0, 8*l.termSums.size)
	launchSoftmaxQuantizeModel(l.s, launch.Warps(l.classTiles*softmaxSide, softmaxWarps),
		softmaxQuantizeModelArgs{Point: l.point, Classes: l.outputs, Cols: l.Cols, Units: l.units, To: l.model})
	_ = l.Pass(l.blockRows, func(b input.Block) { l.addBlock(b, parts, r.Precision == ops.SplitHalf) })
	l.has = l.keeps
	_ = gpu.Get(l.s, r.Gradient, l.totals)
	if r.Curvature != nil {
		_ = gpu.Get(l.s, r.Curvature, l.totals.Add(8*len(r.Point)))
	}
	value, err := l.halfValue.take()
	return value[0], err
}

// quantized returns a block's rows in fp16.
func (l *softmax) quantized(b input.Block) halvesParam {
	rows := l.rows
	if l.keeps {
		rows.Units = rows.Units.Add(b.First / softmaxSide * l.colTiles * softmaxTileBytes)
	}
	if !l.has {
		launchSoftmaxQuantizeRows(l.s, launch.GridStride(l.s, softmaxTiles(b.Rows)*rows.Chunks*launch.BlockThreads),
			softmaxQuantizeRowsArgs{X: shifted(b, l.origin), Scales: l.scales, To: rows})
	}
	return rows
}

func (l *softmax) addBlock(b input.Block, parts int, split bool) {
	rows, block := l.quantized(b), l.block
	block.Rows, block.RowTiles, block.Labels = b.Rows, softmaxTiles(b.Rows), l.classes.Of(b)
	if l.hopper {
		launchSoftmaxScoresHopper(l.s, l.hopperGrid(hopperTasks(block.RowTiles, l.classTiles)),
			softmaxScoresHopperArgs{X: rows, Model: l.model, Split: launch.Flag(split), Block: block})
	} else {
		launchSoftmaxScores(l.s, launch.Warps(parallel.RoundUp(block.RowTiles, 2)*l.classTiles, softmaxWarps),
			softmaxScoresArgs{X: rows, Model: l.model, Split: launch.Flag(split), Block: block})
	}

	grid := launch.GridStride(l.s, block.RowTiles*softmaxSide)
	launchSoftmaxRows(l.s, grid, softmaxRowsArgs{Block: block, Weights: l.weights.Param(b), Partials: l.halfValue.partials})
	l.halfValue.add(threadsIn(grid) / launch.WarpThreads)

	count := l.residualSlices(block.RowTiles)
	launchSoftmaxResiduals(l.s, launch.Warps(count*l.classTiles*softmaxSide/softmaxChunkCols, softmaxWarps),
		softmaxResidualsArgs{Block: block, Slices: count, Curvature: parts - 1, Partials: l.termSums.partials})
	l.termSums.add(count)

	product := slicedProductParam{Values: l.partials, Slices: l.productSlices(block.RowTiles, parts), TermTiles: parts * l.classTiles, ColTiles: l.colTiles}
	if l.hopper {
		launchSoftmaxProductsHopper(l.s, l.hopperGrid(product.Slices*hopperTasks(l.colTiles, product.TermTiles)),
			softmaxProductsHopperArgs{X: rows, Terms: block.Terms, RowTiles: block.RowTiles, Out: product})
	} else {
		launchSoftmaxProducts(l.s, launch.Warps(product.Slices*product.TermTiles*parallel.RoundUp(l.colTiles, 2), softmaxWarps),
			softmaxProductsArgs{X: rows, Terms: block.Terms, RowTiles: block.RowTiles, Out: product})
	}
	launchSoftmaxAdd(l.s, launch.GridStride(l.s, parts*l.outputs*(l.Cols+1)),
		softmaxAddArgs{Product: product, TermSums: l.termSums.totals, Units: l.units, Parts: parts, Classes: l.outputs, Cols: l.Cols, Totals: l.totals})
}

func (l *softmax) Close() {
	l.exactSoftmax.Close()
	l.s.Free(l.units, l.scales, l.memory, l.rows.Units)
	l.halfValue.free()
	l.termSums.free()
}
