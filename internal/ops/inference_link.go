package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Link turns the sums of an ensemble into predictions. An output's score is its sum over Divisor, and its prediction is
// Func of Scale times the score. For either number, zero means 1.
type Link struct {
	Func           LinkFunc
	Divisor, Scale float64
}

// LinkFunc is an inverse link function. kernels/inference/link.cu has the twins of those up to ExpLink, in this order; the host applies the rest.
type LinkFunc int

// The functions.
const (
	IdentityLink LinkFunc = iota
	SigmoidLink
	SoftmaxLink // over all the outputs
	ExpLink
	SoftplusLink     // log(1 + e^z)
	SignedSquareLink // z |z|
	StepLink         // 1 above zero, and otherwise 0

	// These keep XGBoost's quantiles and expectiles from crossing.
	SortedLink     // the scores in increasing order
	CumulativeLink // the first score, and then the output before plus LeastStep plus the softplus of the score
)

// LeastStep is the least gap between the outputs of CumulativeLink.
const LeastStep = 1e-6

var linkNames = []string{"identity", "sigmoid", "softmax", "exp", "softplus", "signed_square", "step", "sorted", "cumulative"}

// MarshalText returns the name that model files use.
func (f LinkFunc) MarshalText() ([]byte, error) { return []byte(linkNames[f]), nil }

// UnmarshalText is the inverse of MarshalText.
func (f *LinkFunc) UnmarshalText(text []byte) error {
	if *f = LinkFunc(slices.Index(linkNames, string(text))); *f < 0 {
		return fmt.Errorf("%.40q is not a known link", text)
	}
	return nil
}

// Resolved returns the link with its defaults filled in.
func (l Link) Resolved() Link { return Link{l.Func, cmp.Or(l.Divisor, 1), cmp.Or(l.Scale, 1)} }

// Apply turns one row's scores into predictions, in place.
func (l Link) Apply(scores []float64) {
	scale := cmp.Or(l.Scale, 1)
	for k, score := range scores {
		z := float64(scale * score)
		switch l.Func {
		case SigmoidLink:
			_, z = sigmoids(z)
		case ExpLink:
			z = exp(z)
		case SoftplusLink:
			z = softplus(z)
		case CumulativeLink:
			if k > 0 {
				z = scores[k-1] + LeastStep + softplus(z)
			}
		case SignedSquareLink:
			z *= math.Abs(z)
		case StepLink:
			if z = 0; scale*score > 0 {
				z = 1
			}
		case IdentityLink, SoftmaxLink, SortedLink:
		}
		scores[k] = z
	}
	switch l.Func {
	case SoftmaxLink:
		softmax(scores)
	case SortedLink:
		slices.Sort(scores)
	default:
	}
}

// Probabilities turns one row's scores, which are the first outputs entries of p, into a probability for each class. A single
// output is that of the second of two classes.
func (l Link) Probabilities(p []float64, outputs int) {
	switch {
	case outputs > 1:
		l.Apply(p)
	case l.Func == SigmoidLink:
		p[0], p[1] = sigmoids(cmp.Or(l.Scale, 1) * p[0])
	default:
		l.Apply(p[:1])
		p[0], p[1] = 1-p[0], p[0]
	}
}

// Answer turns one row's scores, which are the first outputs entries of dst, into an answer.
func (l Link) Answer(a Answer, dst []float64, outputs int) error {
	switch a {
	case Predictions:
		l.Apply(dst)
	case Probabilities:
		l.Probabilities(dst, outputs)
	case Scores:
	}
	if !valid.Finite(dst...) {
		return valid.ErrOverflow
	}
	return nil
}

// Class returns the likeliest class from one row's scores, the first of those that tie. It compares scores, which may
// differ where probabilities round to the same number.
func (l Link) Class(scores []float64) (class int) {
	if len(scores) == 1 && scores[0] > l.Boundary() {
		return 1
	}
	for k, score := range scores {
		if score > scores[class] {
			class = k
		}
	}
	return class
}

// Boundary returns the score of a single output above which the second class is the likelier.
func (l Link) Boundary() float64 {
	if l.Func == IdentityLink {
		return 0.5 / cmp.Or(l.Scale, 1)
	}
	return 0
}
