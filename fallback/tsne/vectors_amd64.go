package tsne

import "golang.org/x/sys/cpu"

var useAssembly = cpu.X86.HasAVX2
