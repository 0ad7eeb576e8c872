package profile

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoCountsAsACaller(t *testing.T) {
	for _, c := range []struct {
		function, file string
		want           bool
	}{
		{"main.main", "main.go", true},
		{"github.com/gpuaccel/gpuaccel-extras/tune.Search", "tune.go", true},
		{module + "cmd/gpuaccel.fit", "fit.go", true},
		{module + "examples/digits.run", "main.go", true},
		{module + "cluster.TestFit", "kmeans_test.go", true},
		{module + "cluster.KMeans.Fit", "kmeans.go", false},
		{module + "internal/backend.Run", "run.go", false},
		{"golang.org/x/sync/errgroup.(*Group).Go.func1", "errgroup.go", false},
		{"runtime.goexit", "asm_amd64.s", false},
	} {
		assert.Equal(t, c.want, isCaller(c.function, c.file), c.function)
	}
}
