package profile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTables(t *testing.T) {
	var totals Totals
	fit := Record{
		Method: "KMeans.Fit", File: "/src/app/main.go", Line: 10, Backend: GPU, Duration: time.Second,
		Uploads: Traffic{3 << 29, 40 * time.Millisecond}, Downloads: Traffic{400, time.Millisecond}, PeakBytes: 5 << 20,
	}
	totals.Add(fit)
	fit.Line, fit.PeakBytes, fit.Failed = 9, 1024, true
	totals.Add(fit)
	totals.Add(Record{Method: "A.Predict", File: "/src/apple/a.go", Line: 3, Backend: CPU, Reason: "no device", Duration: 1500})
	totals.Add(Record{Method: "A.Predict", Backend: CPU, Reason: "disabled", Duration: 1500})

	for got, want := range map[string]string{
		totals.MethodTable(): `
Method      GPU calls  GPU time  CPU calls  CPU time  Failed  Uploaded  Downloaded  Transfer time  Peak memory
KMeans.Fit          2   2.000 s          0         -       1   3.0 GiB       800 B      82.000 ms      5.0 MiB
A.Predict           0         -          2  0.003 ms       0         -           -              -            -

Method     On the CPU because  Calls
A.Predict  disabled                1
A.Predict  no device               1
`,
		totals.LineTable(): `
Line            Method      GPU calls  GPU time  CPU calls  CPU time  Failed  Uploaded  Downloaded  Transfer time  Peak memory
(unknown)       A.Predict           0         -          1  0.002 ms       0         -           -              -            -
app/main.go:9   KMeans.Fit          1   1.000 s          0         -       1   1.5 GiB       400 B      41.000 ms      1.0 KiB
app/main.go:10  KMeans.Fit          1   1.000 s          0         -       0   1.5 GiB       400 B      41.000 ms      5.0 MiB
apple/a.go:3    A.Predict           0         -          1  0.002 ms       0         -           -              -            -

Line          Method     On the CPU because  Calls
(unknown)     A.Predict  disabled                1
apple/a.go:3  A.Predict  no device               1
`,
	} {
		assert.Equal(t, strings.TrimPrefix(want, "\n"), got)
	}
}

func TestSharedFolderOfUnrelatedFiles(t *testing.T) {
	assert.Empty(t, sharedFolder([]Row{{Site: Site{File: "/a/b.go"}}, {Site: Site{File: "example.org/c.go"}}}))
}
