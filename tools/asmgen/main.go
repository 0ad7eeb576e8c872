// Asmgen writes the amd64 assembly of internal/num/simd and the fallbacks, where each routine is documented by its Go twin.
package main

import (
	"flag"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// groups has a function for each assembly file, under the name that -group takes.
var groups = map[string]func(){
	"simd": distanceRoutines, "algebra": linearAlgebra, "keys": searchKeys, "pairs": pairRoutines, "tiles": tileRoutines,
	"thin": thinProducts, "histogram": histogramRoutines, "trees": treeWalks, "branching": branchingRoutines,
	"codes": codeRoutines, "screen": screenRoutines, "sparse": sparseProducts, "chebyshev": chebyshevStep,
	"chains": chainRoutines, "normal": normalRoutines,
	"tsne": tsneRoutines,
	"smo":  smoRoutines,
}

func main() {
	group := flag.String("group", "simd", "the routines to write")
	flag.Parse()
	groups[*group]()
	Generate()
}

func distanceRoutines() {
	masks := maskTable()
	for _, bits := range []int{32, 64} {
		squaredDistance(bits, masks)
	}
	quantize(masks)
	addExactly()
	for _, set := range []instructionSet{avx2, avx512} {
		set.track()
		set.within()
		set.top2()
	}
}

func declare(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func param(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

func at(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

// countDown repeats body while counter, which starts above zero, has not run out.
func countDown(label string, counter reg.Register, body func()) {
	Label(label)
	body()
	DECQ(counter)
	JNZ(LabelRef(label))
}
