package release

import (
	"fmt"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func TestTheGoAPIIsAsListed(t *testing.T) {
	paths := publicPackages(t)
	imports := newImporter(t, paths)
	var lines []string
	for _, path := range paths {
		pkg, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimPrefix(path, module)
		lines = append(lines, name)
		for _, identifier := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(identifier); object.Exported() {
				for _, method := range promoted(object) {
					t.Errorf("%s.%s.%s is promoted from a field, so go doc may hide it and a nil receiver panics", name, identifier, method)
				}
				for _, fact := range describe(object) {
					lines = append(lines, name+"."+identifier+fact)
				}
			}
		}
	}
	for _, line := range lines {
		if isInternal(line) {
			t.Errorf("programs can reach an internal type: %s", line)
		}
	}
	listing.Check(t, "go.txt", lines)
}

func TestTheEnvironmentIsAsListed(t *testing.T) {
	code := strings.Join(sources(t, append(publicPackages(t), "./cmd/gpuaccel")...), "\n")
	manual := read(t, filepath.Join(listing.Root(t), "docs", "compatibility.md"))
	names := regexp.MustCompile(`GPUACCEL_[A-Z_]+`).FindAllString(code, -1)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/compatibility.md lacks %s", name)
		}
	}
	listing.Check(t, "environment.txt", names)
}

func promoted(object types.Object) (names []string) {
	if _, isType := object.(*types.TypeName); isType {
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if method.Obj().Exported() && len(method.Index()) > 1 {
				names = append(names, method.Obj().Name())
			}
		}
	}
	return names
}

// describe returns what a program can rely on. A compatible change only adds to the list.
func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	case *types.Func:
		return []string{" " + spell(object.Type())}
	}
	if alias, ok := object.Type().(*types.Alias); ok {
		return []string{" type" + typeParameters(alias.TypeParams()) + " = " + spell(alias.Rhs())}
	}
	return describeType(object.Type().(*types.Named))
}

func describeType(named *types.Named) (facts []string) {
	kind := spell(named.Underlying()) // in full for an interface, since a new method breaks its implementations
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		kind, facts = "struct", fields(underlying)
		if isPlain(underlying) && types.Comparable(named) {
			facts = append(facts, " comparable")
		}
	case *types.Signature:
		if isInternal(kind) || unexported.MatchString(kind) {
			kind = "opaque func"
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if name := method.Obj().Name(); method.Obj().Exported() {
			receiver := " pointer method "
			if types.NewMethodSet(named).Lookup(nil, name) != nil {
				receiver = " method "
			}
			facts = append(facts, "."+name+receiver+spell(method.Type()))
		}
	}
	return append(facts, " type"+typeParameters(named.TypeParams())+" "+kind)
}

// isPlain holds for settings and results, as against models and handles.
func isPlain(s *types.Struct) bool {
	return !slices.ContainsFunc(slices.Collect(s.Fields()), func(field *types.Var) bool { return !field.Exported() })
}

// fields includes those promoted from unexported types.
func fields(s *types.Struct) (facts []string) {
	for field := range s.Fields() {
		t := field.Type()
		if field.Exported() {
			facts = append(facts, "."+field.Name()+" field "+spell(t))
			continue
		}
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		if inner, ok := t.Underlying().(*types.Struct); ok && field.Embedded() {
			facts = append(facts, fields(inner)...)
		}
	}
	return facts
}

var unexported = regexp.MustCompile(`\w\.[a-z]`)

// spell leaves out the names of parameters, which may change.
func spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Signature:
		text := "func" + typeParameters(t.TypeParams()) + spellAll(t.Params(), t.Variadic())
		switch t.Results().Len() {
		case 0:
			return text
		case 1:
			return text + " " + spell(t.Results().At(0).Type())
		}
		return text + " " + spellAll(t.Results(), false)
	case *types.Interface:
		if t.IsMethodSet() && !t.Empty() {
			var methods []string
			for method := range t.Methods() {
				methods = append(methods, method.Name()+strings.TrimPrefix(spell(method.Type()), "func"))
			}
			return "interface{" + strings.Join(methods, "; ") + "}"
		}
	}
	return types.TypeString(t, func(pkg *types.Package) string {
		if isInternal(pkg.Path()) {
			return pkg.Path()
		}
		return pkg.Name()
	})
}

func spellAll(list *types.Tuple, variadic bool) string {
	var all []string
	for v := range list.Variables() {
		all = append(all, spell(v.Type()))
	}
	if last := len(all) - 1; variadic {
		all[last] = "..." + strings.TrimPrefix(all[last], "[]")
	}
	return "(" + strings.Join(all, ", ") + ")"
}

func typeParameters(list *types.TypeParamList) string {
	var all []string
	for parameter := range list.TypeParams() {
		constraint := spell(parameter.Constraint())
		if unexported.MatchString(constraint) {
			constraint = "opaque"
		}
		all = append(all, parameter.Obj().Name()+" "+constraint)
	}
	if all == nil {
		return ""
	}
	return "[" + strings.Join(all, ", ") + "]"
}
