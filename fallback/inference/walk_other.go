//go:build !amd64

package inference

var useAssembly = false

func walkAssembly(_ int, _ bool, _, _ *uint32, _, _ *byte, _ *uint32, _, _, _, _ int) {}
