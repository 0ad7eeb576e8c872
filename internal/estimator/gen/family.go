package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const module = "github.com/gpuaccel/gpuaccel/"

// family is a public package that has estimators.
type family struct {
	Name   string
	Models []model

	structs map[string]*ast.StructType
	methods map[string][]*ast.FuncDecl // by the receiver's type, in the order of the source
	imports map[string]string          // paths, by the package's name
	used    []string                   // the paths that generated code needs
}

// model is an estimator's model type.
type model struct {
	Name     string          // of the estimator
	Has      map[string]bool // the methods that are written by hand
	Forwards []forward
}

// forward is a method of a model that calls the one of the same name on a field.
type forward struct{ Doc, Name, Params, Results, Field, Args string }

func findFamilies(root string) (families []*family, err error) {
	folders, err := os.ReadDir(root)
	for _, folder := range folders {
		f, err := readFamily(filepath.Join(root, folder.Name()))
		if err != nil {
			return nil, err
		}
		if len(f.Models) > 0 {
			families = append(families, f)
		}
	}
	return families, err
}

func readFamily(dir string) (*family, error) {
	f := &family{
		Name: filepath.Base(dir), structs: map[string]*ast.StructType{}, methods: map[string][]*ast.FuncDecl{}, imports: map[string]string{},
		used: []string{module + "accel", module + "internal/estimator", module + "internal/estimator/query"},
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
	for typeName := range f.structs {
		m := model{Has: map[string]bool{}}
		for _, method := range f.methods[typeName] {
			m.Has[method.Name.Name] = true
		}
		var isModel bool
		if m.Name, isModel = strings.CutSuffix(typeName, "Model"); !isModel || !m.Has["describe"] {
			continue
		}
		if err := f.addForwards(&m, typeName, ""); err != nil {
			return nil, err
		}
		if f.Models = append(f.Models, m); !m.Has["Settings"] {
			f.use(module + "internal/estimator/param")
		}
		if m.Has["plan"] {
			f.use("context", "gonum.org/v1/gonum/mat", module+"data", module+"internal/estimator/transformer")
		}
	}
	slices.SortFunc(f.Models, func(a, b model) int { return strings.Compare(a.Name, b.Name) })
	return f, nil
}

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
		if node.Recv != nil {
			receiver := strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*")
			f.methods[receiver] = append(f.methods[receiver], node)
		}
		return false
	}
	return true
}

// addForwards adds the methods that the fields of a struct offer. selector leads from the model to that struct.
func (f *family) addForwards(m *model, typeName, selector string) error {
	for _, field := range f.structs[typeName].Fields.List {
		fieldType := types.ExprString(field.Type)
		name, exposed := fieldType, []string(nil)
		if field.Tag != nil && field.Names != nil {
			name, exposed = field.Names[0].Name, strings.Fields(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("expose"))
		}
		embedded := field.Names == nil && f.structs[fieldType] != nil
		for _, method := range f.methods[fieldType] {
			if own := method.Name.Name; (embedded && method.Name.IsExported() || slices.Contains(exposed, own)) && !m.Has[own] {
				m.Forwards = append(m.Forwards, f.forwardTo(m.Name, selector+name, method))
			}
			exposed = slices.DeleteFunc(exposed, func(e string) bool { return e == method.Name.Name })
		}
		if len(exposed) > 0 {
			return fmt.Errorf("%sModel exposes %v, which %s lacks", m.Name, exposed, fieldType)
		}
		if embedded {
			if err := f.addForwards(m, fieldType, selector+name+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *family) forwardTo(estimator, field string, method *ast.FuncDecl) forward {
	var params, args, results []string
	for _, p := range method.Type.Params.List {
		var names []string
		for _, name := range p.Names {
			if name.Name == "method" {
				args = append(args, strconv.Quote(estimator+"."+method.Name.Name))
			} else {
				names, args = append(names, name.Name), append(args, name.Name)
			}
		}
		if _, variadic := p.Type.(*ast.Ellipsis); variadic {
			args[len(args)-1] += "..."
		}
		if names != nil {
			params = append(params, strings.Join(names, ", ")+" "+f.spell(p.Type))
		}
	}
	for _, r := range method.Type.Results.List {
		results = append(results, slices.Repeat([]string{f.spell(r.Type)}, max(len(r.Names), 1))...)
	}
	return forward{
		Doc:  "// " + strings.ReplaceAll(strings.TrimSpace(method.Doc.Text()), "\n", "\n// "),
		Name: method.Name.Name, Field: field,
		Params: strings.Join(params, ", "), Args: strings.Join(args, ", "), Results: strings.Join(results, ", "),
	}
}

// spell returns a type as source, and notes the imports that it needs.
func (f *family) spell(t ast.Expr) string {
	for node := range ast.Preorder(t) {
		if qualified, ok := node.(*ast.SelectorExpr); ok {
			f.use(f.imports[types.ExprString(qualified.X)])
		}
	}
	return types.ExprString(t)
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
