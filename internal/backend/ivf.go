package backend

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	cpuivf "github.com/gpuaccel/gpuaccel/fallback/ivf"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// codes is what the back ends derive from a corpus's inverted file.
type codes struct {
	all    *ops.Scope
	onHost *lazy.Value[cpuivf.Prepared]
	kept   *deviceCodes // what Keep left on a device, if anything
}

// File returns the corpus's inverted file, or nil if all its searches are exact.
func (c *Corpus) File() *ops.CalibratedFile { return c.file }

// WithFile returns a corpus of the same rows that searches through a file of them, or exactly if that is nil. If only the
// efforts are new, it takes over what Keep left on a device.
func (c *Corpus) WithFile(file *ops.CalibratedFile) *Corpus {
	with := NewCorpus(c.Rows, c.Metric)
	switch with.file = file; {
	case file == nil:
	case c.file != nil && c.file.InvertedFile == file.InvertedFile:
		with.codes = c.codes
	default:
		with.codes = codes{all: file.NewScope(nil), onHost: lazy.New[cpuivf.Prepared]()}
	}
	return with
}

// preparedCodes returns the CPU's codes. The rows must be in use.
func (c *Corpus) preparedCodes(ctx context.Context) (*cpuivf.Prepared, error) {
	return c.codes.onHost.Get(ctx, func() (*cpuivf.Prepared, error) { return cpuivf.Prepare(ctx, c.Rows, c.file.InvertedFile) })
}

// approximateIndex makes an ops.ApproximateIndex of a function.
type approximateIndex func(*matrix.Storage, ops.Probe) (ops.Neighbors, error)

func (f approximateIndex) Nearest(queries *matrix.Storage, p ops.Probe) (ops.Neighbors, error) {
	return f(queries, p)
}

func (c *Corpus) codesOnCPU(ctx context.Context, _ *matrix.Storage) (ops.ApproximateIndex, error) {
	prepared, err := c.preparedCodes(ctx)
	return approximateIndex(func(queries *matrix.Storage, p ops.Probe) (ops.Neighbors, error) {
		return prepared.Nearest(ctx, queries, p)
	}), err
}

// probing returns the operation that searches through the file. A GPU that has no kept codes derives some, which release frees
// once the call's session has ended.
func (c *Corpus) probing() (op Op[ops.ApproximateIndex], release func() error) {
	var derived *deviceCodes
	onGPU := func(s *gpu.Session, _ *matrix.Storage) (_ ops.ApproximateIndex, err error) {
		if c.codes.kept == nil {
			if derived, err = c.encode(s); err != nil {
				return nil, err
			}
		}
		d := cmp.Or(c.codes.kept, derived)
		if d.Device() != s.Device() {
			return nil, notOn(s.Device())
		}
		return approximateIndex(func(queries *matrix.Storage, p ops.Probe) (ops.Neighbors, error) {
			return d.nearest(s, c.Metric, queries, p)
		}), nil
	}
	return Op[ops.ApproximateIndex]{GPU: once(onGPU), CPU: c.codesOnCPU}, func() error { return derived.close() }
}

// Probe runs [ops.ApproximateIndex.Nearest] as one call, on a corpus that has a file. Nil queries are its own rows.
func (c *Corpus) Probe(ctx context.Context, method string, queries *data.Matrix, p ops.Probe) (found ops.Neighbors, err error) {
	input := c.inputOf(queries)
	work := c.probeCallWork(input.Shape().Rows, p, queries == nil)
	op, release := c.probing()
	err = serve(ctx, c, Local(method, matrix.Wrap[data.Matrix](input), work), op, func(index ops.ApproximateIndex) (err error) {
		found, err = index.Nearest(matrix.Of(queries), p)
		return err
	})
	return found, errors.Join(err, release())
}

// probeFor returns the effort of a search of all the rows, or false if that is to be exact.
func (c *Corpus) probeFor(k int) (ops.Probe, bool) {
	if c.file == nil {
		return ops.Probe{}, false
	}
	return c.file.Probe(k, c.codes.all)
}

// probeCallWork is probeWork and whatever a back end must do first. areOwn says that the call's input is the corpus's rows.
func (c *Corpus) probeCallWork(queries int, p ops.Probe, areOwn bool) dispatch.Work {
	work := c.probeWork(queries, p)
	switch shape := c.Rows.Shape(); {
	case c.codes.kept == nil && !areOwn:
		work.TransferBytes += float64(shape.Bytes())
	case c.codes.kept != nil && c.codes.onHost.Built() == nil:
		work.HostScan += encodingScans * dispatch.Scan(shape.Rows, shape.Cols) // the CPU would first have to derive its codes
	}
	return work
}

// encodingScans is the work of deriving codes, in passes over the rows.
const encodingScans = 2

// probeWork is the expected size of a search through the file, apart from deriving the codes.
func (c *Corpus) probeWork(queries int, p ops.Probe) dispatch.Work {
	shape, count := c.Rows.Shape(), float64(queries)
	scored := float64(len(c.file.Rows.Sizes)) + p.ScannedRows(shape.Rows)
	return dispatch.Work{
		// Codes are half as wide as the filter's values. A few queries share no list, and wait for memory.
		FilterFlops: (count + 3*min(count, 64)) * scored * float64(shape.Cols+32),
		Scan:        dispatch.Scan(queries, shape.Cols) * (1 + float64(p.Candidates)/4),
		Syncs:       1, TransferBytes: 12 * count * float64(p.K),
	}
}

// probeFully is Probe, with an exact search for the rare query whose lists hold fewer than it wants.
func (c *Corpus) probeFully(ctx context.Context, method string, queries *data.Matrix, p ops.Probe) (ops.Neighbors, error) {
	found, err := c.Probe(ctx, method, queries, p)
	if err != nil {
		return found, err
	}
	short, lists, _ := found.Reaching(math.Inf(1))
	if err := c.fillExactly(ctx, method, queries, short, p.Scope.Allowed, lists); err != nil {
		return found, err
	}
	full, _ := found.Replace(short, lists)
	return full.OnHost()
}

// fillExactly overwrites lists with the exact neighbours of the listed queries, among the allowed rows unless that is nil.
func (c *Corpus) fillExactly(ctx context.Context, method string, queries *data.Matrix, listed []int32, allowed ops.RowSet, lists ops.Neighbors) error {
	if len(listed) == 0 {
		return nil
	}
	taken, err := Take(ctx, matrix.Wrap[data.Matrix](c.inputOf(queries)), parallel.Widen(listed))
	if err != nil {
		return err
	}
	k := lists.K
	if queries == nil {
		k++
	}
	var exact ops.Neighbors
	if allowed != nil {
		exact, err = c.NearestAmong(ctx, method, taken, k, allowed)
	} else {
		exact, err = c.NearestExactly(ctx, method, taken, k)
	}
	if err = errors.Join(err, taken.Close()); err != nil {
		return err
	}
	for i, query := range listed {
		rows, keys := exact.Rows[i*k:][:k], exact.Keys[i*k:][:k]
		if own := slices.Index(rows, query); queries == nil && own >= 0 {
			rows, keys = slices.Delete(rows, own, own+1), slices.Delete(keys, own, own+1)
		}
		copy(lists.Rows[i*lists.K:], rows[:lists.K])
		copy(lists.Keys[i*lists.K:], keys[:lists.K])
	}
	return nil
}
