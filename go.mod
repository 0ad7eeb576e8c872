module github.com/gpuaccel/gpuaccel

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	github.com/spf13/pflag v1.1.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.50.0
	gonum.org/v1/gonum v0.18.0
	pgregory.net/rapid v1.3.0
)
