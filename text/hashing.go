package text

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/terms"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
)

// HashingVectorizer is the settings for counting terms in the columns that MurmurHash3 gives them. It needs no vocabulary,
// so its fit reads no documents, and its columns have no terms for names. The zero value is scikit-learn's default.
type HashingVectorizer struct {
	_ [0]func()
	// These are as in [CountVectorizer].
	Analyzer     Analyzer
	NgramRange   [2]int
	TokenPattern string
	StopWords    []string
	NoLowercase  bool
	StripAccents Accents
	DecodeError  DecodePolicy
	Binary       bool
	DType        DType

	// NFeatures is the number of columns. Zero means 2^20.
	NFeatures int
	// NoAlternateSign makes every count positive, as naive Bayes needs. Otherwise half the terms count -1, so that
	// collisions tend to cancel.
	NoAlternateSign bool
	// Norm is the measure by which each row is scaled to one. Empty means [L2].
	Norm Norm
}

// HashingVectorizerModel is the result of [HashingVectorizer.Fit]. It never changes, and is safe for concurrent use.
type HashingVectorizerModel struct {
	vectorizer
	settings HashingVectorizer
}

func (m *HashingVectorizerModel) describe() estimator.Spec {
	s := &m.settings
	c := counting{&s.Analyzer, &s.NgramRange, &s.TokenPattern, &s.StopWords, &s.NoLowercase, &s.StripAccents, &s.DecodeError, &s.Binary, &s.DType}
	spec := m.baseSpec(c, func() error {
		m.engine.Hashes, m.engine.Signed, m.engine.Norm = s.NFeatures, !s.NoAlternateSign, string(s.Norm)
		return nil
	})
	spec.Params = append(spec.Params,
		param.Param{Name: "n_features", Field: &s.NFeatures, Default: 1 << 20, Range: param.Between(1, math.MaxInt32)},
		param.Param{Name: "alternate_sign", Field: &s.NoAlternateSign, Inverted: true}, normParam(&s.Norm))
	return spec
}

func (m *HashingVectorizerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planFit(p, terms.Training{})
}
