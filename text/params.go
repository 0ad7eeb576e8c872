package text

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/terms"
	"github.com/gpuaccel/gpuaccel/internal/estimator/terms/analyzer"
)

// The settings structs are flat, as scikit-learn's parameters are. Each type here points at a group of fields that
// several of them have.

// counting is how a document becomes counts.
type counting struct {
	analyzer     *Analyzer
	ngramRange   *[2]int
	tokenPattern *string
	stopWords    *[]string
	noLowercase  *bool
	stripAccents *Accents
	decodeError  *DecodePolicy
	binary       *bool
	dtype        *DType
}

func (c counting) params() param.List {
	return param.List{
		{Name: "analyzer", Field: c.analyzer, Default: Word, Choices: param.Words(Word, Char, CharWB)},
		{Name: "ngram_range", Field: c.ngramRange, Default: [2]int{1, 1}},
		{Name: "token_pattern", Field: c.tokenPattern, Default: analyzer.DefaultPattern, Also: param.OrNull()},
		{Name: "stop_words", Field: c.stopWords, Also: []param.Spelling{{JSON: "english", Value: englishStopWords[:]}, {}}},
		{Name: "lowercase", Field: c.noLowercase, Inverted: true},
		{Name: "strip_accents", Field: c.stripAccents, Choices: param.Words(StripUnicode, StripASCII), Also: param.OrNull()},
		{Name: "decode_error", Field: c.decodeError, Default: DecodeStrict, Choices: param.Words(DecodeStrict, DecodeReplace, DecodeIgnore)},
		{Name: "binary", Field: c.binary},
		param.Param{Name: "dtype", Field: c.dtype, Default: Float64, Choices: param.Words(Float64, Float32)}.OrUnset("int64"),
		param.IgnoredChoice("input", "content"), param.IgnoredChoice("encoding", "utf-8"),
		param.OnlyDefault("preprocessor", nil), param.OnlyDefault("tokenizer", nil),
	}
}

// resolve checks the settings, and gives them to v.
func (c counting) resolve(v *terms.Vectorizer) (err error) {
	if n := *c.ngramRange; n[0] < 1 || n[1] < n[0] {
		return &data.SettingError{Field: "NgramRange", Value: n, Want: "the shortest length and the longest, from 1"}
	}
	if i := slices.IndexFunc(*c.stopWords, func(word string) bool { return !utf8.ValidString(word) }); i >= 0 {
		return &data.SettingError{Field: fmt.Sprintf("StopWords[%d]", i), Value: fmt.Sprintf("%.80q", (*c.stopWords)[i]), Want: "valid UTF-8"}
	}
	v.Binary, v.Float32 = *c.binary, *c.dtype == Float32
	v.Analyzer, err = analyzer.New(analyzer.Settings{
		Analyzer: string(*c.analyzer), DecodeError: string(*c.decodeError), StripAccents: string(*c.stripAccents),
		Lowercase: !*c.noLowercase, TokenPattern: *c.tokenPattern, StopWords: *c.stopWords, NgramRange: *c.ngramRange,
	})
	if err != nil {
		return &data.SettingError{Field: "TokenPattern", Value: fmt.Sprintf("%#.80q", *c.tokenPattern), Want: "a regular expression (" + err.Error() + ")"}
	}
	return nil
}

// advise warns of what scikit-learn too would ignore.
func (c counting) advise(bool) (warning string, _ error) {
	if *c.analyzer != "" && *c.analyzer != Word && (len(*c.stopWords) > 0 || *c.tokenPattern != "" && *c.tokenPattern != analyzer.DefaultPattern) {
		return `stop_words and token_pattern have no effect unless analyzer is "word"`, nil
	}
	return c.unmatchedStopWord(), nil
}

// unmatchedStopWord warns of a stop word that documents are never split into, such as "The" or "don't", and that leaves a term behind.
func (c counting) unmatchedStopWord() (warning string) {
	words, err := analyzer.New(analyzer.Settings{
		Analyzer: string(Word), StripAccents: string(*c.stripAccents), Lowercase: !*c.noLowercase,
		TokenPattern: cmp.Or(*c.tokenPattern, analyzer.DefaultPattern), StopWords: *c.stopWords, NgramRange: [2]int{1, 1},
	})
	var scratch analyzer.Scratch
	for i := 0; i < len(*c.stopWords) && err == nil && warning == ""; i++ { // resolve reports any error
		word := (*c.stopWords)[i]
		err = words.Each(&scratch, word, func(term []byte) {
			if warning == "" && len(term) > 0 {
				warning = fmt.Sprintf("the stop word %.40q becomes %.40q in a document, and that is not dropped; list it too", word, term)
			}
		})
	}
	return warning
}

// limits is which terms the vocabulary has.
type limits struct {
	minDF, maxDF             *int
	minFraction, maxFraction *float64
	maxFeatures              *int
	vocabulary               *[]string
}

func (l limits) params() param.List {
	return param.List{
		{Name: "min_df", Field: l.minDF, Default: 1, Unless: func() bool { return *l.minFraction != 0 }, Range: param.Positive},
		{Name: "min_df_fraction", Command: "min_df", Field: l.minFraction, Range: param.Fraction, Also: param.OrWhole(), OmitDefault: true},
		{Name: "max_df", Field: l.maxDF, Range: param.Positive, OmitDefault: true},
		{
			Name: "max_df_fraction", Command: "max_df", Field: l.maxFraction, Default: 1.0, Unless: func() bool { return *l.maxDF != 0 },
			Range: param.Range{Max: 1, OpenMin: true}, Also: param.OrWhole(),
		},
		{Name: "max_features", Field: l.maxFeatures, Range: param.Positive, Also: param.OrNull()},
		{Name: "vocabulary", Field: l.vocabulary, Role: param.Bulk, Also: param.OrNull()},
	}
}

func (l limits) resolve() error {
	switch {
	case *l.minDF != 0 && *l.minFraction != 0:
		return &data.SettingError{Field: "MinDF", Value: *l.minDF, Want: "zero when MinDFFraction is set"}
	case *l.maxDF != 0 && *l.maxFraction != 0:
		return &data.SettingError{Field: "MaxDF", Value: *l.maxDF, Want: "zero when MaxDFFraction is set"}
	case *l.vocabulary != nil && len(*l.vocabulary) == 0:
		return &data.SettingError{Field: "Vocabulary", Value: "empty", Want: "at least one term, or nil"}
	}
	return nil
}

// training returns the limits for this many documents.
func (l limits) training(rows int) (terms.Training, error) {
	t := terms.Training{
		Learn: *l.vocabulary == nil, MaxFeatures: *l.maxFeatures,
		MinDF: max(float64(*l.minDF), *l.minFraction*float64(rows)), MaxDF: max(float64(*l.maxDF), *l.maxFraction*float64(rows)),
	}
	if t.Learn && t.MaxDF < t.MinDF {
		return t, fmt.Errorf("%w: MinDF asks for terms that are in %.6g of the %d documents, and MaxDF allows %.6g", data.ErrInvalidInput, t.MinDF, rows, t.MaxDF)
	}
	return t, nil
}

func normParam(norm *Norm) param.Param {
	return param.Param{Name: "norm", Field: norm, Default: L2, Choices: param.Words(L2, L1, NoNorm), Also: []param.Spelling{{Value: NoNorm}}}
}

func tfidfParams(norm *Norm, noIDF, noSmoothIDF, sublinearTF *bool) param.List {
	return param.List{
		normParam(norm), {Name: "use_idf", Field: noIDF, Inverted: true}, {Name: "smooth_idf", Field: noSmoothIDF, Inverted: true},
		{Name: "sublinear_tf", Field: sublinearTF},
	}
}
