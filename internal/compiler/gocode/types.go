package gocode

import (
	"fmt"
	"strings"

	"github.com/celer/celer/internal/compiler/ir"
)

var basicNames = [...]string{"bool", "int8", "int16", "int32", "int", "uint8", "uint16", "uint32", "uint64", "float32", "float64"}

// A structType stands for all of a kernel's structs that are laid out alike. Loops declare their own, because
// the IR does not tell those apart.
type structType struct {
	*ir.Type
	name, decl string
	fields     []string
}

func (f *file) basic(t *ir.Type) string { return f.universal(basicNames[t.Kind]) }

func (fn *function) typ(t *ir.Type) string {
	switch t.Kind {
	case ir.Array:
		return fmt.Sprintf("[%d]%s", t.Len, fn.typ(t.Elem))
	case ir.Struct:
		return fn.structOf(t).name
	}
	return fn.basic(t)
}

func (fn *function) structOf(t *ir.Type) structType {
	for _, known := range fn.structs {
		if known.Equal(t) {
			return known
		}
	}
	s, fields := structType{Type: t}, newNames(nil)
	for i, field := range t.Fields {
		s.fields = append(s.fields, fields.fresh(identifier(field.Name, "field")))
		s.decl += s.fields[i] + " " + fn.typ(field.Type) + "\n"
	}
	s.name = fn.names.fresh(ownPrefix + title(identifier(t.Name, "struct")))
	fn.structs = append(fn.structs, s)
	return s
}

func (fn *function) structDecls() string {
	var text strings.Builder
	for _, s := range fn.structs {
		fmt.Fprintf(&text, "type %s struct {\n%s}\n", s.name, s.decl)
	}
	return text.String()
}
