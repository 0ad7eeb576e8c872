package text

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/terms"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
)

// TfidfVectorizer is the settings for a [CountVectorizer] and a [TfidfTransformer] in one pass. Its fields are theirs.
// The zero value is scikit-learn's default.
type TfidfVectorizer struct {
	_            [0]func()
	Analyzer     Analyzer
	NgramRange   [2]int
	TokenPattern string
	StopWords    []string
	NoLowercase  bool
	StripAccents Accents
	DecodeError  DecodePolicy
	Binary       bool
	DType        DType

	MinDF, MaxDF                 int
	MinDFFraction, MaxDFFraction float64
	MaxFeatures                  int
	Vocabulary                   []string

	Norm        Norm
	NoIDF       bool
	NoSmoothIDF bool
	SublinearTF bool
}

// TfidfVectorizerModel is the result of [TfidfVectorizer.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies.
type TfidfVectorizerModel struct {
	withVocabulary
	settings TfidfVectorizer
}

func (s *TfidfVectorizer) limits() limits {
	return limits{&s.MinDF, &s.MaxDF, &s.MinDFFraction, &s.MaxDFFraction, &s.MaxFeatures, &s.Vocabulary}
}

func (m *TfidfVectorizerModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.vocabularySpec(
		counting{&s.Analyzer, &s.NgramRange, &s.TokenPattern, &s.StopWords, &s.NoLowercase, &s.StripAccents, &s.DecodeError, &s.Binary, &s.DType}, s.limits())
	spec.Params = append(spec.Params, tfidfParams(&s.Norm, &s.NoIDF, &s.NoSmoothIDF, &s.SublinearTF)...)
	spec.State = append(spec.State, estimator.Vector("idf", &m.engine.IDF))
	restoreTerms := spec.Restore
	spec.Restore = func() error {
		m.setWeighting()
		return cmp.Or(restoreTerms(), checkIDF(&m.engine.Weighting, m.engine.Cols(), s.NoIDF))
	}
	return spec
}

func (m *TfidfVectorizerModel) setWeighting() {
	m.engine.Norm, m.engine.Sublinear = string(m.settings.Norm), m.settings.SublinearTF
}

func (m *TfidfVectorizerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	m.setWeighting()
	return m.planTerms(p, m.settings.limits(), !m.settings.NoIDF, !m.settings.NoSmoothIDF)
}

// IDF returns the inverse document frequency of each column, or nil with NoIDF.
func (m *TfidfVectorizerModel) IDF() []float64 { return slices.Clone(query.OrZero(m).engine.IDF) }

// checkIDF checks weights that were loaded.
func checkIDF(w *terms.Weighting, cols int, noIDF bool) error {
	if noIDF {
		cols = 0
	}
	return estimator.CheckVector("idf", w.IDF, cols, 0)
}
