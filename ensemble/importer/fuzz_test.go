package importer_test

import (
	"bytes"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/sys/gunzip"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// checkAny holds that content is refused, or gives a model that answers, explains, saves and loads.
func checkAny(ctx context.Context, t require.TestingT, content []byte) {
	m, err := readFrugally(t, content)
	if err != nil || m.NFeaturesIn() > 1000 {
		return
	}
	x := mat.NewDense(3, m.NFeaturesIn(), nil)
	x.Apply(func(row, _ int, _ float64) float64 { return []float64{0, 3, math.NaN()}[row] }, x)
	// The answers may overflow, and a tree may have no covers, so errors are allowed.
	_, _ = m.(explainer).Contributions(ctx, x)
	switch m := saveAndLoad(t, m).(type) {
	case classifier:
		_, _ = m.PredictProba(ctx, x)
	case regressor:
		_, _ = m.PredictMulti(ctx, x)
	}
}

// seeds returns one version of each fixture with this extension, without LightGBM's many parameters.
func seeds(t testing.TB, extension string) (contents [][]byte) {
	seen, parameter := map[string]bool{}, regexp.MustCompile(`(?m)^\[\w+: .*\n`)
	for _, f := range slices.Backward(fixtures(t)) {
		if _, name, _ := strings.Cut(f.name, "/"); strings.HasSuffix(name, extension) && !seen[name] {
			seen[name], contents = true, append(contents, parameter.ReplaceAll(f.content, nil))
		}
	}
	return contents
}

func FuzzXGBoostJSON(f *testing.F)   { fuzz(f, ".json") }
func FuzzXGBoostUBJSON(f *testing.F) { fuzz(f, ".ubj") }
func FuzzLightGBM(f *testing.F)      { fuzz(f, ".txt") }

func fuzz(f *testing.F, extension string) {
	for _, content := range seeds(f, extension) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if !bytes.HasPrefix(content, []byte(gunzip.Magic)) { // which has a limit of its own
			checkAny(gputest.CPU(t), t, content)
		}
	})
}

// Changing bytes at random seldom keeps the syntax, so this changes whole numbers, and reaches the checks behind it.
func TestExtremeNumbersDoNoHarm(t *testing.T) {
	ctx, contents, number := gputest.CPU(t), append(seeds(t, ".json"), seeds(t, ".txt")...), regexp.MustCompile(`-?\d[\d.eE+-]*`)
	extremes := rapid.SampledFrom(strings.Fields(`0 1 2 3 7 -1 -2 0.5 16777215 2147483646 2147483647 2147483648 -2147483648 4294967295
		9223372036854775807 -9223372036854775808 1e300 1e-320 NaN Infinity -Infinity null`))
	places := make([][][]int, len(contents))
	for i, content := range contents {
		places[i] = append(number.FindAllIndex(content, -1), []int{0, 0})
	}
	gputest.Check(t, 2000, func(t *rapid.T) {
		file := rapid.IntRange(0, len(contents)-1).Draw(t, "file")
		// rapid favours small numbers, and so would favour the start of the file.
		at := places[file][rapid.Uint64().Draw(t, "place")*0x9e3779b97f4a7c15>>32%uint64(len(places[file]))]
		checkAny(ctx, t, slices.Concat(contents[file][:at[0]], []byte(extremes.Draw(t, "number")), contents[file][at[1]:]))
	})
}
