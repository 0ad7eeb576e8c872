package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// wrappable is a function that a generated method can call: an exported method, or one marked //gen:export.
type wrappable struct {
	name, doc string // of that method
	decl      *ast.FuncDecl
	element   string // for a generic function, what its type parameter T stands for
}

// wrapper is a generated public method, as models.tmpl takes it.
type wrapper struct {
	Doc, Name, Params, Results string
	Type                       string // the model or other exported struct
	Estimator                  string // set for a fit, which is a method of the settings
	Call                       string
}

var directive = regexp.MustCompile(`^//gen:export (\w+)$`)

// noteFunc records a hand-written method, and any wrappable. A generic function gives two: for float64 and float32.
func (f *family) noteFunc(decl *ast.FuncDecl) {
	name, owners := "", decl.Type.Params // a generic function belongs to its first parameter
	if decl.Recv != nil {
		owners = decl.Recv
	}
	if owners.NumFields() == 0 {
		return
	}
	owner := strings.TrimPrefix(types.ExprString(owners.List[0].Type), "*")
	if decl.Recv != nil {
		if f.methods[owner+"."+decl.Name.Name] = true; decl.Name.IsExported() {
			name = decl.Name.Name
		}
	}
	if decl.Doc != nil {
		if match := directive.FindStringSubmatch(decl.Doc.List[len(decl.Doc.List)-1].Text); match != nil {
			name = match[1]
		}
	}
	switch doc := name + strings.TrimPrefix(strings.TrimSpace(decl.Doc.Text()), decl.Name.Name); {
	case name == "":
	case decl.Recv == nil:
		f.wrappables[owner] = append(f.wrappables[owner], wrappable{name, doc, decl, "float64"}, wrappable{name + "32", name + "32 is " + name + " for float32.", decl, "float32"})
	default:
		f.wrappables[owner] = append(f.wrappables[owner], wrappable{name, doc, decl, ""})
	}
}

// wrap gives the type public a wrapper for each wrappable of the struct typeName, or for only those in exposed if that
// is not nil. selector is the path to that struct, such as ".regression". It then recurses into the fields that are
// embedded or have an expose tag.
func (f *family) wrap(public, typeName, selector string, exposed []string) error {
	missing := slices.Clone(exposed)
	for _, o := range f.wrappables[typeName] {
		if (exposed == nil || slices.Contains(exposed, o.name)) && !f.methods[public+"."+o.name] {
			f.Wrappers = append(f.Wrappers, f.wrapperOf(public, selector, o))
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == o.name })
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s exposes %v, which %s does not offer", public, missing, typeName)
	}
	for _, field := range f.structs[typeName].Fields.List {
		fieldType := strings.TrimPrefix(types.ExprString(field.Type), "*")
		name, listed := fieldType, []string(nil)
		if field.Names != nil {
			name = field.Names[0].Name
		}
		if field.Tag != nil {
			listed = strings.Fields(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("expose"))
		}
		if f.structs[fieldType] != nil && (field.Names == nil || len(listed) > 0) {
			if err := f.wrap(public, fieldType, selector+"."+name, listed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *family) wrapperOf(public, selector string, o wrappable) wrapper {
	w := wrapper{Doc: "// " + strings.ReplaceAll(o.doc, "\n", "\n// "), Name: o.name, Type: public}
	estimator, fields := strings.TrimSuffix(public, "Model"), o.decl.Type.Params.List
	var params, args, results []string
	callee := "query.OrZero(m)" + selector + "." + o.decl.Name.Name
	if o.element != "" {
		callee, fields, args = o.decl.Name.Name, fields[1:], []string{"query.OrZero(m)"}
		if selector != "" {
			args[0] = "&" + args[0] + selector
		}
	}
	for _, field := range fields {
		spelled := strings.Replace(f.spell(field.Type), "[]T", "[]"+o.element, 1)
		for _, name := range field.Names {
			switch arg := name.Name; {
			case arg == "method":
				args = append(args, strconv.Quote(estimator+"."+o.name))
			case spelled == "query.Input":
				args = append(args, "query.OrZero(m).takes()")
			case spelled == "estimator.Problem":
				w.Estimator, callee = estimator, "m"+selector+"."+o.decl.Name.Name
				params, args = append(params, "x mat.Matrix"), append(args, "p")
				f.use("gonum.org/v1/gonum/mat", module+"data")
			case strings.HasPrefix(spelled, "..."):
				params, args = append(params, arg+" "+spelled), append(args, arg+"...")
			default:
				params, args = append(params, arg+" "+spelled), append(args, arg)
			}
		}
	}
	for _, r := range o.decl.Type.Results.List {
		results = append(results, slices.Repeat([]string{f.spell(r.Type)}, max(len(r.Names), 1))...)
	}
	w.Params, w.Results, w.Call = strings.Join(params, ", "), strings.Join(results, ", "), callee+"("+strings.Join(args, ", ")+")"
	return w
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
