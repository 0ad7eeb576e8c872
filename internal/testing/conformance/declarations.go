package conformance

import (
	"path"
	"reflect"
	"slices"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

// everySettingHasAParameter catches a field that would be neither checked, saved nor known to the command.
func (s *suite) everySettingHasAParameter() {
	var declared []string
	for _, p := range s.spec.Params {
		declared = append(declared, p.GoName(s.spec.Settings))
	}
	for field := range reflect.TypeOf(s.Settings).Fields() {
		if field.IsExported() {
			assert.Contains(s, declared, field.Name, "the descriptor has no parameter for this field")
		}
	}
}

// newSettingsAreNotComparable leaves room for a slice or a map, which would break programs that use ==.
func (s *suite) newSettingsAreNotComparable() {
	settings := reflect.TypeOf(s.Settings)
	listed := slices.Contains(listing.Published(s.T, "go.txt"), path.Base(settings.PkgPath())+"."+settings.Name()+" comparable")
	assert.Equal(s, listed, settings.Comparable(), "%v must be comparable only if api/go.txt says so; a new struct starts with the field _ [0]func()", settings)
}

// notQueries is the methods that take a context but no rows like the training ones. The families test them.
var notQueries = []string{"Decode", "Encode", "Index", "InverseTransform", "Sample", "TrainingKNeighbors", "TrainingRadiusNeighbors"}

func (s *suite) noMethodIsPassedOver() {
	for method := range s.model.Type().Methods() {
		if slices.Contains(slices.Collect(method.Type.Ins()), contextType) && !isQuery(method) {
			assert.Contains(s, notQueries, method.Name, "the suite cannot call this method; teach it to, or list the method and test it in its family")
		}
	}
}
