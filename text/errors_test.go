package text_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/text"
)

func TestBadSettingsAreNamed(t *testing.T) {
	for cause, settings := range map[string]text.TfidfVectorizer{
		"NgramRange is [2 1]":              {NgramRange: [2]int{2, 1}},
		"NgramRange is [0 2]":              {NgramRange: [2]int{0, 2}},
		"Analyzer":                         {Analyzer: "letters"},
		"lookarounds":                      {TokenPattern: `(?<!x)\w+`},
		"missing closing ]":                {TokenPattern: `[a-z`},
		"more than one capturing group":    {TokenPattern: `(\w)(\w)`},
		"a part that can match nothing":    {TokenPattern: `(a*)+b`},
		"StopWords[1]":                     {StopWords: []string{"a", "\xff"}},
		`the term "red" is there twice`:    {Vocabulary: []string{"red", "fish", "red"}},
		"Vocabulary is empty":              {Vocabulary: []string{}},
		"zero when MinDFFraction is set":   {MinDF: 1, MinDFFraction: 0.5},
		"MaxDFFraction is 2":               {MaxDFFraction: 2},
		"in 3 of the 2 documents":          {MinDF: 3},
		"none of the 3 terms is in 2 to 2": {MinDF: 2},
		"have only stop words":             {StopWords: []string{"red", "fish", "blue"}},
	} {
		_, err := settings.Fit(t.Context(), corpus(t, "red fish", "blue"))
		expect.Invalid(t, err, cause)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	table := func(columns ...data.NamedColumn) *data.Matrix {
		x, err := data.FromColumns(columns...)
		require.NoError(t, err)
		return x
	}
	model, err := text.CountVectorizer{}.Fit(t.Context(), corpus(t, "red fish"))
	require.NoError(t, err)
	for cause, x := range map[string]mat.Matrix{
		"data.FromDocuments": mat.NewDense(1, 1, nil),
		"read it as text":    table(data.Column("text", []int{12})),
		`row 1, column "text": the document is not valid UTF-8`: corpus(t, "red", "caf\xe9", "\xff"),
	} {
		_, err := text.CountVectorizer{}.Fit(t.Context(), x)
		expect.Invalid(t, err, cause)
		_, err = model.Transform(t.Context(), x)
		expect.Invalid(t, err, cause)
	}
	two := table(data.TextColumn("title", []string{"fish"}), data.TextColumn("Text", []string{"red"}))
	_, err = text.CountVectorizer{}.Fit(t.Context(), two)
	expect.Invalid(t, err, "X has 2 columns")
	assert.Equal(t, []float64{0, 1}, mat.Row(nil, 0, transform(t, model, two)), "a model finds its column by name")

	_, err = text.CountVectorizer{}.Fit(t.Context(), corpus(t, "", " ", "a"))
	expect.Invalid(t, err, "the vocabulary is empty")
	_, err = data.FromDocuments(nil)
	assert.ErrorIs(t, err, data.ErrEmpty)
	_, _, err = text.TfidfTransformer{SublinearTF: true}.FitTransform(t.Context(), mat.NewDense(1, 2, []float64{1, -1}))
	expect.Invalid(t, err, "negative in row 0, column 1")
}

// Whatever the pattern and the bytes, a fit is refused or agrees with its own Transform.
func TestAnyPatternAndAnyBytes(t *testing.T) {
	joined := func(pieces string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Split(pieces, "~")), 0, 7), func(p []string) string { return strings.Join(p, "") })
	}
	patterns := joined(`\w~\W~\b~\s~\~\u~\U~[~[^~]~(~(?:~(?a)~)~|~*~+~?~{,2}~$~^~.~a~é~-~` + "\xff")
	documents := rapid.SliceOfN(joined("a~ ~\n~Σ~İ~é~\u0301~한~\u3000~\xff~\xe2\x82~_~\x00"), 1, 3)
	rapid.Check(t, func(r *rapid.T) {
		x := corpus(t, documents.Draw(r, "documents")...)
		model, rows, err := text.CountVectorizer{
			Analyzer:     rapid.SampledFrom([]text.Analyzer{text.Word, text.Word, text.Char, text.CharWB}).Draw(r, "analyzer"),
			StripAccents: rapid.SampledFrom([]text.Accents{"", text.StripUnicode, text.StripASCII}).Draw(r, "accents"),
			TokenPattern: patterns.Draw(r, "pattern"), DecodeError: text.DecodeReplace, NgramRange: [2]int{1, 3},
		}.FitTransform(t.Context(), x)
		if err != nil {
			require.ErrorIs(r, err, data.ErrInvalidInput)
			return
		}
		file, err := model.MarshalBinary()
		require.NoError(r, err)
		loaded := new(text.CountVectorizerModel)
		require.NoError(r, loaded.UnmarshalBinary(file))
		require.True(r, mat.Equal(rows, transform(t, loaded, x)))
	})
}
