package text

// Analyzer is what a term is made of. Its values are scikit-learn's, as are those of the other choices.
type Analyzer string

// The analyzers.
const (
	Word   Analyzer = "word"
	Char   Analyzer = "char"    // characters, which suits scripts that have no spaces
	CharWB Analyzer = "char_wb" // characters within words, each of which is padded with spaces
)

// Accents is a way to strip accents. Both first decompose each character, by Unicode's NFKD.
type Accents string

// The ways to strip accents.
const (
	StripUnicode Accents = "unicode" // drops the combining marks
	StripASCII   Accents = "ascii"   // drops whatever is not ASCII
)

// DecodePolicy is what becomes of bytes that are not UTF-8.
type DecodePolicy string

// The ways to take bytes that are not UTF-8.
const (
	DecodeStrict  DecodePolicy = "strict"  // they are an error
	DecodeReplace DecodePolicy = "replace" // they become U+FFFD, which ends a word
	DecodeIgnore  DecodePolicy = "ignore"  // they are dropped
)

// Norm is the measure by which each row is scaled to one.
type Norm string

// The norms.
const (
	L1     Norm = "l1"   // the sum of the magnitudes
	L2     Norm = "l2"   // the Euclidean length
	NoNorm Norm = "none" // rows are not scaled
)

// DType is the precision of a result.
type DType string

// The precisions.
const (
	Float32 DType = "float32"
	Float64 DType = "float64"
)
