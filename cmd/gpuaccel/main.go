// Command gpuaccel fits scikit-learn's estimators to files, on the GPU if there is one.
// Run gpuaccel --help, or see docs/command.md.
package main

import "github.com/gpuaccel/gpuaccel/internal/cli"

func main() { cli.Main() }
