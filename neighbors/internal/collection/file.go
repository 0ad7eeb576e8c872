package collection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Params is the settings as a file has them.
type Params struct {
	K        int         `json:"n_neighbors"`
	Metric   data.Metric `json:"metric"`
	Recall   float64     `json:"recall"`
	Compress bool        `json:"compress"`
	Cols     int         `json:"dimensions"`
}

type attributes struct {
	IDType   string `json:"id_type"`
	Segments int    `json:"n_segments"`
}

// savedPart is a part, or the buffer, as the arrays that docs/files.md lists.
type savedPart struct {
	ids  savedIDs
	rows matrix.Host
	dead []int32
	file *ivf.Saved
}

// arraysOf binds the parts, the last of which is the buffer.
func arraysOf(parts []savedPart) (arrays []modelfile.Array) {
	for i := range parts {
		p, prefix := &parts[i], fmt.Sprintf("segment%d_", i)
		if i == len(parts)-1 {
			prefix = "buffer_"
		}
		arrays = append(arrays, modelfile.Bind(prefix+"ids", &p.ids.numbers), modelfile.Bind(prefix+"id_text", &p.ids.text),
			modelfile.Bind(prefix+"vectors", &p.rows.Float32s, &p.rows.Rows, &p.rows.Cols))
		if p.file != nil {
			arrays = append(append(arrays, modelfile.Bind(prefix+"dead", &p.dead)), p.file.Arrays(prefix+"index_")...)
		}
	}
	return arrays
}

// Write writes the file of the current contents. Changes and queries go on meanwhile.
func (c *Collection[K]) Write(ctx context.Context, w io.Writer) error {
	s := c.current.Load()
	if s == nil {
		return ErrClosed
	}
	var saved []savedPart
	// The order of the parts depends on when their merges ended.
	for _, p := range slices.SortedFunc(slices.Values(s.parts), byFirstLiveID) {
		dead := ops.AllRows(len(p.ids))
		for i, word := range p.live {
			dead[i] &^= word
		}
		saved = append(saved, savedPart{saveIDs(p.ids), p.rows, dead.First(len(p.ids) - p.count), ivf.NewSaved(p.index.File())})
	}
	buffered := s.buffer.segment(c.Cols)
	saved = append(saved, savedPart{ids: saveIDs(buffered.ids), rows: buffered.rows})
	return modelfile.Write(ctx, w, modelfile.Contents{
		Estimator: modelfile.Collection, Params: Params{c.K, c.Metric.Name(), c.Recall, c.Compress, c.Cols},
		Attributes: attributes{idType[K](), len(s.parts)}, Arrays: arraysOf(saved),
	})
}

func byFirstLiveID[K ID](a, b part[K]) int {
	return cmp.Compare(a.ids[a.live.First(1)[0]], b.ids[b.live.First(1)[0]])
}

// Read returns the collection in a file of so many bytes. check validates its settings.
func Read[K ID](ctx context.Context, method string, r io.Reader, size int64, check func(Params) (Settings, error)) (*Collection[K], error) {
	var params Params
	var found attributes
	var saved []savedPart
	err := modelfile.Scan(ctx, r, size, modelfile.Contents{Estimator: modelfile.Collection, Params: &params, Attributes: &found}, func(names []string) ([]modelfile.Array, error) {
		if found.Segments < 0 || found.Segments > len(names) {
			return nil, fmt.Errorf("its %d arrays cannot make %d segments", len(names), found.Segments)
		}
		// Arrays that a later release adds are skipped, but never vectors.
		for _, name := range names {
			var segment int
			if _, err := fmt.Sscanf(name, "segment%d_vectors", &segment); err == nil && segment >= found.Segments {
				return nil, fmt.Errorf("the vectors of %.40q belong to no segment", name)
			}
		}
		saved = make([]savedPart, found.Segments+1)
		for i := range found.Segments {
			saved[i].file = ivf.NewSaved(nil)
		}
		return arraysOf(saved), nil
	})
	if err != nil {
		return nil, err
	}
	if (found.IDType == textIDs) != (idType[K]() == textIDs) || !slices.Contains([]string{textIDs, signedIDs, unsignedIDs}, found.IDType) {
		return nil, fmt.Errorf("%w: the file's ids are of type %.20q, not %T", data.ErrInvalidInput, found.IDType, *new(K))
	}
	settings, err := check(params)
	if err != nil {
		return nil, damaged(err)
	}
	c := New[K](settings)
	next, files, err := c.restore(ctx, saved, found.IDType)
	for i := 0; err == nil && i < len(files); i++ {
		next.parts[i].index, err = c.keepIndex(ctx, method, next.parts[i].rows, files[i])
		if err != nil {
			for _, p := range next.parts[:i] {
				err = errors.Join(err, p.index.Close())
			}
		}
	}
	if err != nil {
		return nil, err
	}
	c.publish(next)
	return c, nil
}

func damaged(cause error) error { return fmt.Errorf("%w: %w", modelfile.ErrDamaged, cause) }

// restore checks decoded parts. It returns their snapshot, which has no indexes yet, and their inverted files.
func (c *Collection[K]) restore(ctx context.Context, saved []savedPart, idType string) (next *snapshot[K], files []*ops.CalibratedFile, err error) {
	next = &snapshot[K]{}
	for i := range saved {
		p, err := c.restorePart(ctx, &saved[i], idType)
		if err != nil {
			return nil, nil, err
		}
		live := p.ids
		if p.count < len(p.ids) {
			live = make([]K, 0, p.count)
			for _, row := range p.live.First(p.count) {
				live = append(live, p.ids[row])
			}
		}
		if slices.ContainsFunc(next.parts, func(other part[K]) bool { return other.find(live) != nil }) {
			return nil, nil, damaged(errors.New("it has two vectors for one id"))
		}
		if saved[i].file == nil {
			next.buffer = buffer[K]{p.ids, p.rows.Float32s, p.live.First(p.count)}
			break
		}
		if p.count == 0 {
			return nil, nil, damaged(fmt.Errorf("its segment %d has no vectors", i))
		}
		file, err := saved[i].file.Restore(p.rows.Shape, c.Settings.Settings)
		if err != nil {
			return nil, nil, damaged(err)
		}
		next.parts, files = append(next.parts, p), append(files, file)
	}
	return next, files, nil
}

func (c *Collection[K]) restorePart(ctx context.Context, saved *savedPart, idType string) (p part[K], err error) {
	ids, err := restoreIDs[K](saved.ids, idType)
	rows := matrix.HostOf(saved.rows.Rows, c.Cols, c.Cols, saved.rows.Float32s)
	switch saved.ids = (savedIDs{}); {
	case err != nil:
		return p, err
	case len(ids) != rows.Rows || rows.Rows > 0 && saved.rows.Cols != c.Cols:
		return p, damaged(fmt.Errorf("it has %d vectors of %d dimensions where it needs %d of %d", rows.Rows, saved.rows.Cols, len(ids), c.Cols))
	case !isIncreasing(ids):
		return p, damaged(errors.New("its ids are out of order, or repeated"))
	case !isIncreasing(saved.dead) || len(saved.dead) > 0 && (saved.dead[0] < 0 || int(saved.dead[len(saved.dead)-1]) >= len(ids)):
		return p, damaged(errors.New("its dead rows are out of order, or out of range"))
	}
	if _, err := vectorsOf(ctx, matrix.OnHost(rows)); errors.Is(err, data.ErrInvalidInput) {
		return p, damaged(err)
	} else if err != nil {
		return p, err
	}
	p = newSegment(ids, rows).withIndex(nil)
	for _, row := range saved.dead {
		p.live.Remove(int(row))
	}
	p.count -= len(saved.dead)
	return p, nil
}

func isIncreasing[T ID](values []T) bool {
	for i := 1; i < len(values); i++ {
		if values[i-1] >= values[i] {
			return false
		}
	}
	return true
}
