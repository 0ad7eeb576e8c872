package text

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
)

// CountVectorizer is the settings for learning a vocabulary, and counting its terms in each document.
// The zero value is scikit-learn's default.
type CountVectorizer struct {
	_ [0]func()
	// Analyzer is what a term is made of. Empty means [Word].
	Analyzer Analyzer
	// NgramRange is the fewest and the most words or characters in a term. Zero means {1, 1}.
	NgramRange [2]int
	// TokenPattern is a regular expression, in Python's syntax, for a word. If it has a group, that is the word. Empty means
	// two or more letters, digits or underscores.
	TokenPattern string
	// StopWords are left out before n-grams of words are formed. See [EnglishStopWords].
	StopWords []string
	// NoLowercase keeps upper and lower case apart.
	NoLowercase bool
	// StripAccents, unless it is empty, is how to remove accents.
	StripAccents Accents
	// DecodeError is what becomes of bytes that are not UTF-8. Empty means [DecodeStrict].
	DecodeError DecodePolicy
	// Binary counts a term at most once in a document.
	Binary bool
	// DType is the precision of the result. Empty means [Float64].
	DType DType

	// MinDF and MaxDF are the fewest and the most documents that a term may be in. Zero means no limit.
	MinDF, MaxDF int
	// MinDFFraction and MaxDFFraction give those as shares of the documents instead.
	MinDFFraction, MaxDFFraction float64
	// MaxFeatures, unless it is zero, keeps only that many terms, those that occur most. Ties go to those that sort first.
	MaxFeatures int
	// Vocabulary, unless it is nil, is the term of each column. The limits above are then ignored.
	Vocabulary []string
}

// CountVectorizerModel is the result of [CountVectorizer.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies.
type CountVectorizerModel struct {
	withVocabulary
	settings CountVectorizer
}

func (s *CountVectorizer) limits() limits {
	return limits{&s.MinDF, &s.MaxDF, &s.MinDFFraction, &s.MaxDFFraction, &s.MaxFeatures, &s.Vocabulary}
}

func (m *CountVectorizerModel) describe() estimator.Spec {
	s := &m.settings
	return m.vocabularySpec(
		counting{&s.Analyzer, &s.NgramRange, &s.TokenPattern, &s.StopWords, &s.NoLowercase, &s.StripAccents, &s.DecodeError, &s.Binary, &s.DType}, s.limits())
}

func (m *CountVectorizerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planTerms(p, m.settings.limits(), false, false)
}
