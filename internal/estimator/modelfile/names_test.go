package modelfile

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
)

func TestNamesLeaveTheModelAsItWas(t *testing.T) {
	values, seed := []float64{1, 2}, uint64(1<<64-1)
	contents := Contents{Estimator: "E", Params: &seed, Attributes: new(struct{}), Arrays: []Array{Bind("v", &values)}}
	plain, err := Encode(contents)
	if err != nil {
		t.Fatal(err)
	}
	if same, err := WithNames(plain, Names{}); err != nil || !bytes.Equal(same, plain) || bytes.Contains(plain, []byte("names")) {
		t.Errorf("a file with no names changed, or mentions them: %v", err)
	}
	want := Names{Columns: []string{"a", "é"}, Classes: []string{"oak"}}
	named, err := WithNames(plain, want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := NamesOf(named); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
	values, seed = nil, 0
	if err := Decode(named, contents); err != nil || seed != 1<<64-1 || !slices.Equal(values, []float64{1, 2}) {
		t.Errorf("got %v, %v and %v", seed, values, err)
	}
	if _, err := NamesOf(seal(startFrame([]byte(`{"names": 3}`), 0))); !errors.Is(err, ErrDamaged) {
		t.Errorf("names that are a number gave %v", err)
	}
}
