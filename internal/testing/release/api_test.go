package release

import (
	"fmt"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func TestTheGoAPIIsAsListed(t *testing.T) {
	paths := publicPackages(t)
	imports := newImporter(t, paths)
	var lines []string
	for _, path := range paths {
		pkg, err := imports.Import(path)
		require.NoError(t, err)
		name := strings.TrimPrefix(path, module)
		lines = append(lines, name)
		for _, identifier := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(identifier); object.Exported() {
				assert.Empty(t, promoted(object), "%s.%s has methods promoted from a field, so go doc may hide them and a nil receiver panics", name, identifier)
				for _, fact := range describe(object) {
					lines = append(lines, name+"."+identifier+fact)
				}
			}
		}
	}
	published := listing.Published(t, "go.txt")
	for _, line := range lines {
		assert.False(t, isInternal(line), "programs can reach an internal type: %s", line)
		// This comes before recording, which would make the mistake permanent.
		if name, ok := strings.CutSuffix(line, " comparable"); ok && !slices.Contains(published, line) {
			isSettings := slices.ContainsFunc(lines, func(other string) bool { return strings.HasPrefix(other, name+".Fit ") })
			require.False(t, isSettings, "%s is comparable, so it could never gain a slice; start it with the field _ [0]func()", name)
		}
	}
	listing.Check(t, "go.txt", lines)
}

var qualifiedName = regexp.MustCompile(`\b([a-z]\w*)\.([A-Z]\w*)`)

func TestGoDocNamesNoInternalPackage(t *testing.T) {
	paths := publicPackages(t)
	imports, internal := newImporter(t, paths), map[string]bool{}
	for _, path := range goList(t, append([]string{"-deps"}, paths...)...) {
		if strings.HasPrefix(path, module) && isInternal(path) {
			pkg, err := imports.Import(path)
			require.NoError(t, err)
			for _, identifier := range pkg.Scope().Names() {
				internal[pkg.Name()+"."+identifier] = true
			}
		}
	}
	require.NotEmpty(t, internal)
	for _, path := range paths {
		text := goTool(t, listing.Root(t), nil, "doc", "-all", "./"+strings.TrimPrefix(path, module))
		for line := range strings.Lines(text) {
			names := qualifiedName.FindAllString(line, -1)
			leaks := strings.Contains(line, "internal/") || slices.ContainsFunc(names, func(name string) bool { return internal[name] })
			assert.False(t, leaks, "go doc %s names an internal package: %s", path, line)
		}
	}
}

func TestTheEnvironmentIsAsListed(t *testing.T) {
	code := strings.Join(sources(t, append(publicPackages(t), "./cmd/gpuaccel")...), "\n")
	manual := read(t, filepath.Join(listing.Root(t), "docs", "compatibility.md"))
	names := regexp.MustCompile(`GPUACCEL_[A-Z_]+`).FindAllString(code, -1)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		assert.True(t, strings.Contains(manual, "`"+name+"`"), "docs/compatibility.md lacks %s", name)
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

// isPlain reports whether every field is exported, as in settings and results but not in models and handles.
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

// spell writes a type as the listing has it. It leaves out the names of parameters, which may change.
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
