// Package inference is ops.Inference on the GPU: it walks rows down the trees of an ensemble, and downloads the answers for one
// chunk of rows while it computes the next.
package inference

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// Run calls algorithm with a matrix's rows and a model on the session's device. When memory runs out it calls it again from
// the start, with less on the device at once.
func Run(s *gpu.Session, t *matrix.Storage, m *packed.Model, algorithm func(ops.Inference) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		w := newWalker(s, m, src.Float32)
		defer s.Free(w.memory)
		if err := s.Err(); err != nil {
			return err
		}
		return algorithm(inference{src, w, m.Link})
	})
}

type inference struct {
	*input.Source
	*walker
	link ops.Link
}

func (in inference) Labels(classes []int) ([]int, error) {
	labels := hugepage.Unzeroed[int](in.Rows)
	err := pass(in, results[int32]{
		width: 1,
		compute: func(grid cuda.Grid, scores scoresParam, out, _ cuda.Ptr) {
			launchLinkClasses(in.s, grid, linkClassesArgs{Scores: scores, Boundary: in.link.Boundary(), Out: out})
		},
		expand: func(first int, likeliest []int32) error {
			dst := labels[first:]
			for i, class := range likeliest {
				dst[i] = classes[class]
			}
			return nil
		},
	})
	return labels, err
}

func (in inference) Answer(a ops.Answer) ([]float64, error) {
	outputs := in.ensemble.Outputs
	width := a.Width(outputs)
	if err := valid.HostResult(matrix.Shape{Rows: in.Rows, Cols: width}); err != nil {
		return nil, err
	}
	answers, r := hugepage.Unzeroed[float64](in.Rows*width), results[float64]{width: outputs, compute: in.apply(ops.Link{Scale: 1})}
	switch {
	case a == ops.Scores:
		r.final = answers
	case width == outputs && in.link.Func <= ops.ExpLink:
		r.compute, r.final = in.apply(in.link), answers
	case in.link.Func == ops.SigmoidLink: // one number crosses the bus for two probabilities
		r.compute = func(grid cuda.Grid, scores scoresParam, out, _ cuda.Ptr) {
			launchLinkTwoClasses(in.s, grid, linkTwoClassesArgs{Scores: scores, Scale: in.link.Scale, Out: out})
		}
		r.expand = func(first int, signed []float64) error {
			dst := answers[2*first:]
			for i, v := range signed {
				lesser, class := math.Abs(v), int(math.Float64bits(v)>>63)
				dst[2*i+class], dst[2*i+1-class] = lesser, 1-lesser
			}
			return nil
		}
	default: // the host applies the link to the scores
		r.expand = func(first int, scores []float64) (err error) {
			dst := answers[first*width:]
			for ; len(scores) > 0 && err == nil; dst, scores = dst[width:], scores[outputs:] {
				copy(dst, scores[:outputs])
				err = in.link.Answer(a, dst[:width], outputs)
			}
			return err
		}
	}
	return answers, pass(in, r)
}

func (in inference) apply(link ops.Link) func(cuda.Grid, scoresParam, cuda.Ptr, cuda.Ptr) {
	return func(grid cuda.Grid, scores scoresParam, out, overflowed cuda.Ptr) {
		launchLinkPredictions(in.s, grid, linkPredictionsArgs{Scores: scores, Link: int(link.Func), Scale: link.Scale, Out: out, Overflowed: overflowed})
	}
}

// refusal returns the error for the value at an index of the whole input.
func (in inference) refusal(index int) error {
	row, col := index/in.Cols, index%in.Cols
	values, err := in.Gather([]int{row})
	if err != nil {
		return err
	}
	return &data.ValueError{Input: "X", Row: row, Col: col, Value: values[col]}
}
