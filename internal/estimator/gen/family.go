package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const module = "github.com/gpuaccel/gpuaccel/"

// family is a public package that has estimators.
type family struct {
	Name     string
	Models   []model
	Imported []model // which have no settings, and so no fit
	Wrappers []wrapper

	structs    map[string]*ast.StructType
	wrappables map[string][]wrappable // by the type that they belong to, in the order of the source
	methods    map[string]bool        // every one that is written by hand, as "Type.name"
	imports    map[string]string      // paths, by the package's name
	used       []string               // the paths that generated code needs
}

// model is an estimator's model type.
type model struct {
	Name                 string // of the estimator
	HasSettings, HasPlan bool   // whether those methods are written by hand
	IsImported           bool
}

func findFamilies(root string) (families []*family, err error) {
	folders, err := os.ReadDir(root)
	for _, folder := range folders {
		f, err := readFamily(filepath.Join(root, folder.Name()))
		if err != nil {
			return nil, err
		}
		if len(f.All()) > 0 {
			families = append(families, f)
		}
	}
	return families, err
}

func readFamily(dir string) (*family, error) {
	f := &family{
		Name: filepath.Base(dir), structs: map[string]*ast.StructType{}, wrappables: map[string][]wrappable{}, methods: map[string]bool{},
		imports: map[string]string{},
		used:    []string{"slices", module + "data", module + "internal/matrix/schema", module + "accel", module + "internal/estimator", module + "internal/estimator/query"},
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go")) // the pattern is sound
	for _, name := range paths {
		if strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, "_gen.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, f.note)
	}
	for _, typeName := range slices.Sorted(maps.Keys(f.structs)) {
		if !token.IsExported(typeName) {
			continue
		}
		if err := f.wrap(typeName, typeName, "", nil); err != nil {
			return nil, err
		}
		if !f.methods[typeName+".describe"] {
			continue
		}
		m := model{strings.TrimSuffix(typeName, "Model"), f.methods[typeName+".Settings"], f.methods[typeName+".plan"], false}
		if m.IsImported = f.structs[m.Name] == nil; m.IsImported {
			f.Imported = append(f.Imported, m)
			continue
		}
		if f.Models = append(f.Models, m); !m.HasSettings {
			f.use(module + "internal/estimator/param")
		}
		if m.HasPlan {
			f.use("context", "gonum.org/v1/gonum/mat", module+"data", module+"internal/estimator/transformer")
		}
	}
	slices.SortFunc(f.Models, func(a, b model) int { return strings.Compare(a.Name, b.Name) })
	return f, nil
}

// All returns every model type.
func (f *family) All() []model { return slices.Concat(f.Models, f.Imported) }

// note is the visitor that records a file's imports, structs and functions.
func (f *family) note(node ast.Node) (descend bool) {
	switch node := node.(type) {
	case *ast.ImportSpec:
		imported, _ := strconv.Unquote(node.Path.Value) // it parsed
		f.imports[path.Base(imported)] = imported
	case *ast.TypeSpec:
		if s, ok := node.Type.(*ast.StructType); ok {
			f.structs[node.Name.Name] = s
		}
	case *ast.FuncDecl:
		f.noteFunc(node)
		return false
	}
	return true
}

func (f *family) use(paths ...string) { f.used = append(f.used, paths...) }

// Imports returns the paths that the family's generated file needs, in groups: the standard library's, other
// modules' and ours.
func (f *family) Imports() (groups [3][]string) {
	for _, imported := range slices.Compact(slices.Sorted(slices.Values(f.used))) {
		group := 0
		if strings.HasPrefix(imported, module) {
			group = 2
		} else if strings.Contains(imported, ".") {
			group = 1
		}
		groups[group] = append(groups[group], imported)
	}
	return groups
}
