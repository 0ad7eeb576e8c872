package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImputerParameters(t *testing.T) {
	workspace(t)
	writeText(t, "people.csv", "age,city,notes\n20,Oslo,\n-1,,\nNA,none,\n50,Oslo,\n")
	succeed(t, "fit SimpleImputer people.csv --set strategy=constant --set fill_value=other --set missing_values=none --out text --result text.csv")
	assert.Equal(t, "age,city\n20,Oslo\n-1,other\n0,other\n50,Oslo\n", readText(t, "text.csv"))
	expectText(t, succeed(t, "inspect text --json"), `"fill_value":"other"`, `"missing_values":"none"`, `"statistics":[0,"other",null]`)

	succeed(t, "fit SimpleImputer people.csv --select age --set missing_values=-1 --set add_indicator=true --out number")
	succeed(t, "transform number people.csv --out number.csv")
	assert.Equal(t, "age,missingindicator_age\n20,0\n35,1\n35,1\n50,0\n", readText(t, "number.csv"))
	refuse(t, exitFailure, "fit SimpleImputer people.csv --out m", "most_frequent")
}

func TestPolynomialDegrees(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", "a,b\n2,3\n")
	succeed(t, "fit PolynomialFeatures x.csv --set degree=(2,2) --set include_bias=false --out m --result products.csv")
	assert.Equal(t, "a^2,\"a b\",b^2\n4,6,9\n", readText(t, "products.csv"))
	expectText(t, succeed(t, "inspect m --json"), `"degree":2`, `"min_degree":2`)
	refuse(t, exitUsage, "fit PolynomialFeatures x.csv --set degree=2.5 --out m", "degree must be an integer")
}
