package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
)

// kernel is one KERNEL declaration, after macro expansion.
type kernel struct {
	name, source string
	declaration  string // its parameter list
	params       []field
}

// field is a kernel's parameter, or a member of a struct that is one.
type field struct {
	name    string // empty for a base class
	cType   string
	goType  string    // of a pointer or a number
	named   *typeDecl // of a struct or an enum
	element *typeDecl // that a pointer points at, if Go can fill it
}

// typeDecl is a struct or an enum that some kernel takes.
type typeDecl struct {
	name, file string
	fields     []field
	values     []string // of an enum
	exported   bool     // whether a kernel of another package takes it
}

// declarations is what the Go side must know of the CUDA sources.
type declarations struct {
	kernels []kernel
	types   []*typeDecl
}

var (
	lineMarker  = regexp.MustCompile(`^# \d+ "(.*)"`)
	kernelHead  = regexp.MustCompile(`__global__ void __launch_bounds__\(.*?\) (\w+)\(([^()]*)\)\s*\{`)
	innerBraces = regexp.MustCompile(`\{[^{}]*\}`)
	notAField   = regexp.MustCompile(`^$|__device__|^(static|using|struct|enum)\b`)
	typeAndRest = regexp.MustCompile(`^((?:const )?(\w+))([ *].*)$`)
	declarator  = regexp.MustCompile(`^ ?(\**) ?(\w+)$`)
	enumerator  = regexp.MustCompile(`^\s*k(\w+)\s*$`)

	numbers = map[string]string{"int64_t": "int", "uint64_t": "uint64", "u64": "uint64", "double": "float64"}
)

// preprocess returns the expanded text of a source and of each of our headers that it reaches, by file.
// The kernels that exist only on Hopper are included.
func preprocess(source string) (map[string]string, error) {
	command := exec.Command(cmp.Or(os.Getenv("CXX"), "c++"), "-E", "-x", "c++", "-std=c++17", "-D__CUDA_ARCH_FEAT_SM90_ALL", source)
	command.Stderr = os.Stderr
	output, err := command.Output()
	texts, file := map[string]string{}, ""
	for line := range strings.Lines(string(output)) {
		if marker := lineMarker.FindStringSubmatch(line); marker != nil {
			file = path.Clean(marker[1])
		} else if strings.HasPrefix(path.Ext(file), ".cu") && !strings.HasPrefix(line, "#") {
			texts[file] += line
		}
	}
	return texts, err
}

// add reads the kernels of a source, and the types of their parameters.
func (d *declarations) add(source string) error {
	texts, err := preprocess(source)
	if err != nil {
		return err
	}
	heads := kernelHead.FindAllStringSubmatch(texts[source], -1)
	if all := strings.Count(texts[source], "__global__"); all == 0 || all != len(heads) {
		return fmt.Errorf("could read %d of its %d kernels; declare each with KERNEL", len(heads), all)
	}
	for _, head := range heads {
		k := kernel{name: head[1], source: source, declaration: strings.Join(strings.Fields(head[2]), " ")}
		if k.params, err = d.fields(texts, strings.Split(k.declaration, ",")); err != nil {
			return fmt.Errorf("kernel %s: %w", k.name, err)
		}
		export(k.params, path.Dir(source))
		d.kernels = append(d.kernels, k)
	}
	return nil
}

// export marks the types, at any depth, that a package takes from others.
func export(fields []field, dir string) {
	for _, f := range fields {
		if t := cmp.Or(f.named, f.element); t != nil {
			t.exported = t.exported || path.Dir(t.file) != dir
			export(t.fields, dir)
		}
	}
}

// fields reads declarations such as "const double *a, *b". It passes over methods, constants and nested types.
func (d *declarations) fields(texts map[string]string, statements []string) (fields []field, err error) {
	for _, statement := range statements {
		if statement = strings.Join(strings.Fields(statement), " "); notAField.MatchString(statement) {
			continue
		}
		parts := typeAndRest.FindStringSubmatch(statement)
		if parts == nil {
			return nil, fmt.Errorf("cannot read %q", statement)
		}
		for each := range strings.SplitSeq(parts[3], ",") {
			match := declarator.FindStringSubmatch(each)
			if match == nil {
				return nil, fmt.Errorf("cannot read %q", statement)
			}
			f := field{name: match[2], cType: parts[1] + match[1], goType: numbers[parts[2]]}
			if match[1] != "" {
				f.goType, f.element = "cuda.Ptr", d.addElement(texts, parts[2])
			} else if f.goType == "" {
				if f.named, err = d.resolve(texts, parts[2]); err != nil {
					return nil, fmt.Errorf("%s: %w", f.name, err)
				}
			}
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// addElement declares the element type of an array too, if that is a struct that Go can fill.
func (d *declarations) addElement(texts map[string]string, name string) *typeDecl {
	known := len(d.types)
	t, err := d.resolve(texts, name)
	if err != nil {
		d.types = d.types[:known]
		return nil
	}
	return t
}

// resolve finds a struct or an enum that is declared at the top level of one of the texts.
func (d *declarations) resolve(texts map[string]string, name string) (t *typeDecl, err error) {
	head := regexp.MustCompile(`(?m)^(struct|enum) ` + name + `(?: : (\w+))? \{`)
	for file, text := range texts {
		match := head.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		for _, known := range d.types {
			if known.file == file && known.name == name {
				return known, nil
			}
		}
		_, rest, _ := strings.Cut(text, match[0])
		for innerBraces.MatchString(rest) { // which leaves the type's own closing brace as the first
			rest = innerBraces.ReplaceAllString(rest, ";")
		}
		body, _, _ := strings.Cut(rest, "}")
		t = &typeDecl{name: name, file: file}
		if match[1] == "enum" {
			err = t.readEnum(match[2], body)
		} else {
			err = d.readStruct(texts, t, match[2], body)
		}
		d.types = append(d.types, t)
		return t, err
	}
	return nil, fmt.Errorf("%s is not a pointer, int64_t, uint64_t, double, or a struct or enum of the sources", name)
}

func (d *declarations) readStruct(texts map[string]string, t *typeDecl, base, body string) error {
	if base != "" {
		named, err := d.resolve(texts, base)
		if err != nil {
			return err
		}
		t.fields = []field{{named: named}}
	}
	own, err := d.fields(texts, strings.Split(strings.NewReplacer("private:", "", "public:", "").Replace(body), ";"))
	t.fields = append(t.fields, own...)
	return err
}

func (t *typeDecl) readEnum(base, body string) error {
	for value := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(body), ","), ",") {
		match := enumerator.FindStringSubmatch(value)
		if match == nil || base != "int64_t" {
			return fmt.Errorf("enum %s must be based on int64_t, with enumerators such as kName that have no explicit values", t.name)
		}
		t.values = append(t.values, match[1])
	}
	return nil
}
