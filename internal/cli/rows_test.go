package cli

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func convert(t *testing.T, from, to string) {
	t.Helper()
	require.NoError(t, dataio.Write(t.Context(), to, tableIn(t, from)))
}

func TestARowOfEmptyCellsIsARow(t *testing.T) {
	workspace(t)
	writeText(t, "train.csv", "a,b\n1,2\n2,2\n9,9\n10,9\n")
	writeText(t, "new.csv", "\n,\na,b\n1.5,2\n,\n9.5,9\n,\n\n")
	succeed(t, "fit KMeans train.csv --set init=[[0,0],[9,9]] --out m")
	refuse(t, exitFailure, "predict m new.csv", `new.csv: line 5, column "a": a value is missing`)
	refuse(t, exitFailure, "predict m new.csv", "fit TableVectorizer,KMeans")
	succeed(t, "fit StandardScaler,KMeans train.csv --set n_clusters=2 --out m")
	refuse(t, exitFailure, "predict m new.csv", `new.csv: line 5, column "a": a value is missing`)
}

func TestALineOfEmptyCellsIsSpacingWhereNoResultDependsOnIt(t *testing.T) {
	workspace(t)
	writeText(t, "spaced.csv", "a,b\n1,2\n2,4\n,\n9,18\n")
	writeText(t, "y.csv", "y\n1\n2\n\n9\n")
	expectText(t, succeed(t, "fit StandardScaler,LinearRegression spaced.csv --target y.csv --out m"), "3 rows")
	expectText(t, succeed(t, "score m spaced.csv --target y.csv --metric r2"), "r2 1")
	succeed(t, "plot spaced.csv --out p.svg")
	expectText(t, succeed(t, "fit SimpleImputer,PCA spaced.csv"), "4 rows")
	refuse(t, exitFailure, "fit PCA spaced.csv --result r.csv", `line 4, column "a": a value is missing`)
}

const pets = "x,w,pet,age\n1,1,cat,2\n9,1,dog,18\n5,1,NA,\n2,1,cat,4\n8,1,dog,16\n5.5,,NA,11\n"

func TestAMissingTargetNamesItsLine(t *testing.T) {
	workspace(t)
	writeText(t, "pets.csv", pets)
	convert(t, "pets.csv", "pets.parquet")
	writeRows(t, "y.npy", [][]float64{{1}, {2}, {math.NaN()}, {4}, {5}, {6}})
	for line, place := range map[string]string{
		"LogisticRegression pets.csv --target pet":     `line 4, column "pet": "NA" marks a missing value`,
		"Ridge pets.csv --target age":                  `line 4, column "age"`,
		"Ridge pets.parquet --target age":              `row 2, column "age"`,
		"Ridge pets.csv --target y.npy":                "y.npy: row 2",
		"KMeans pets.csv --weights w":                  `line 7, column "w"`,
		"Ridge pets.csv --target w,age":                `line 7, column "w"`,
		"Ridge pets.csv --target y.npy --missing 2,NA": "y.npy: row 1",
	} {
		_, stderr := expectStatus(t, exitFailure, "fit "+line+" --select x")
		expectText(t, stderr, place, "--drop-missing")
		assert.NotContains(t, stderr, " in Go")
	}
	refuse(t, exitFailure, "fit LogisticRegression pets.csv --target pet --select x", `set --missing to ""`)
	refuse(t, exitUsage, "fit PCA pets.csv --drop-missing", "is for --target and --weights")
}

func TestRowsWithAMissingTargetCanBeSkipped(t *testing.T) {
	workspace(t)
	writeText(t, "pets.csv", pets)
	convert(t, "pets.csv", "pets.parquet")
	writeText(t, "y.csv", "y\n2\n18\nNA\n4\n16\n11\n")
	for _, input := range []string{"pets.csv --target age", "pets.parquet --target age", "pets.csv --target y.csv"} {
		stdout, stderr := expectStatus(t, 0, "fit LinearRegression --select x --weights w --drop-missing --keep x --result r.csv --out m "+input)
		expectText(t, stdout, "to 4 rows")
		expectText(t, stderr, "skipped 2 of the 6 rows")
		expectClose(t, attribute(t, "m", "coef"), 2)
		assert.Equal(t, []string{"1", "9", "2", "8"}, cellsIn(t, "r.csv", "x"), input)
	}
	expectStatus(t, 0, "fit LogisticRegression pets.csv --target pet --select x --drop-missing --out m")
	expectText(t, succeed(t, "inspect m"), "classes cat, dog")
	refuse(t, exitFailure, "score m pets.csv", "line 4")
	stdout, stderr := expectStatus(t, 0, "score m pets.csv --drop-missing")
	expectText(t, stdout+stderr, "on 4 rows", "accuracy 1", "skipped 2 of the 6 rows of pets.csv, for a missing value in pet")

	// Places are still those of the file.
	refuse(t, exitFailure, "fit Ridge pets.csv --target age --drop pet --drop-missing", `line 7, column "w": a value is missing`)
	refuse(t, exitFailure, "fit Ridge pets.parquet --target age --drop pet --drop-missing", `row 5, column "w": a value is missing`)
	writeText(t, "none.csv", "x,y\n1,\n2,NA\n")
	refuse(t, exitFailure, "fit Ridge none.csv --target y --drop-missing", "every row of none.csv has a missing value in y")
}

func TestClassesAreReadAsInTheFit(t *testing.T) {
	workspace(t)
	writeText(t, "pets.csv", pets)
	succeed(t, "fit KNeighborsClassifier pets.csv --set n_neighbors=1 --target pet --select x --missing= --out m")
	expectText(t, succeed(t, "inspect m"), "classes NA, cat, dog")
	expectText(t, succeed(t, "score m pets.csv --metric accuracy"), "on 6 rows", "accuracy 1")

	writeText(t, "codes.csv", "x,code\n1,007\n5,A7\n9,B7\n")
	writeText(t, "one.csv", "x,code\n1,007\n")
	succeed(t, "fit KNeighborsClassifier codes.csv --set n_neighbors=1 --target code --out m")
	expectText(t, succeed(t, "score m one.csv --metric accuracy"), "accuracy 1")
}

func TestASpreadsheetMayRespellBooleanClasses(t *testing.T) {
	workspace(t)
	writeText(t, "fit.csv", "a,y\n1,True\n2,True\n8,False\n9,False\n")
	writeText(t, "later.csv", "a,y\n1,TRUE\n9,FALSE\n")
	succeed(t, "fit LogisticRegression fit.csv --target y --out m")
	assert.Regexp(t, `accuracy +1\n`, succeed(t, "score m later.csv --target y"))
}

func TestAPlotTakesMissingValues(t *testing.T) {
	workspace(t)
	writeText(t, "pets.csv", pets)
	writeText(t, "all.csv", strings.Replace(pets, "NA,\n", "NA,10\n", 1))
	succeed(t, "plot all.csv --select x,age --labels pet --out p.svg")
	expectText(t, readText(t, "p.svg"), ">NA<")
	refuse(t, exitFailure, "plot pets.csv --select x,age --out p.svg", `line 4, column "age"`)
	_, stderr := expectStatus(t, 0, "plot pets.csv --select x,age --labels pet --out p.svg --drop-missing")
	expectText(t, stderr, "skipped 2 of the 6 rows")
}

func TestAFolderOfPartsIsOneTable(t *testing.T) {
	workspace(t)
	require.NoError(t, os.MkdirAll("parts/more", 0o700))
	writeText(t, "parts/_SUCCESS", "")
	for part, text := range map[string]string{"parts/part-0.parquet": "id,x,y\na,1,2\nb,2,4\n", "outside.parquet": "id,x,y\nc,4,8\n"} {
		writeText(t, "part.csv", text)
		convert(t, "part.csv", part)
	}
	require.NoError(t, os.Link("outside.parquet", "parts/part-1.parquet"))
	writeText(t, "y.csv", "y\n2\n4\n8\n")
	expectText(t, succeed(t, "fit LinearRegression parts --select x --target y.csv --header true --out m"), "3 rows x 1 column")
	assert.Equal(t, []string{"a", "b", "c"}, firstCells(t, succeed(t, "predict m parts/ --keep id --backend cpu")))
	for _, out := range []string{"parts/part-0.parquet", "parts/new.csv", "parts/more/new.csv", "outside.parquet"} {
		refuse(t, exitUsage, "predict m parts --out "+out, "is in the folder parts")
	}
	succeed(t, "predict m parts --out parts.csv")
}
