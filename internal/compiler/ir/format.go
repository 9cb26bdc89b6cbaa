package ir

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Version is that of the text that [Format] writes. Generated files hold such text, so [Parse] reads every
// version up to this one for good.
const Version = 1

// The words of the text, besides the names of the operations.
var (
	basicWords  = [...]string{"bool", "i8", "i16", "i32", "int", "u8", "u16", "u32", "u64", "f32", "f64"}
	paramWords  = [...]string{"buffer", "scalar", "local", "reduction"}
	faultWords  = [...]string{"buffer", "array", "divisor", "shift", "panic"}
	atomicWords = [...]string{"add", "min", "max", "and", "or", "xor", "swap", "compareswap"}
)

// The marks before the numbers of things. The letters before a mark are for readers only.
const (
	typeMark  = '#'
	paramMark = '$'
	varMark   = '%'
	siteMark  = '@'
	labelMark = '^'
)

// Format returns the text of a valid kernel: its struct types, parameters, variables and sites, and then its
// body. Names that users chose are quoted, and the text holds no back quote, so it fits in a raw Go string.
func Format(k *Kernel) string {
	f := &formatter{kernel: k, known: map[*Type]string{}, structs: map[string]string{}}
	for id, p := range k.Params {
		f.printf("%s %c%d %s %s", paramWords[p.Kind], paramMark, id, quote(p.Name), f.typ(p.Type))
		if p.Kind == BufferParam || p.Kind == ReductionParam {
			f.printf(" dims %d", p.Dims)
		}
		if p.Declared {
			f.printf(" declared")
		}
		f.printf("\n")
	}
	for _, v := range k.Vars {
		f.printf("var %c%d %s %s\n", varMark, v.ID, quote(v.Name), f.typ(v.Type))
	}
	for id, site := range k.Sites {
		f.printf("site %c%d %s %s", siteMark, id, faultWords[site.Fault], quote(site.Pos))
		if site.Message != "" {
			f.printf(" %s", quote(site.Message))
		}
		f.printf("\n")
	}
	f.printf("body")
	f.list(k.Body, 0)

	head := fmt.Sprintf("celer ir %d\nkernel %s dims %d", Version, quote(k.Name), k.Dims)
	if k.Grouped() {
		head += " group"
		for axis := range k.Group.Dims() {
			head += " " + strconv.Itoa(k.Group.Len(axis))
		}
	}
	if k.Fast {
		head += " fast"
	}
	return head + "\n" + f.types.String() + f.text.String() + "\n"
}

type formatter struct {
	kernel      *Kernel
	text, types strings.Builder
	known       map[*Type]string
	structs     map[string]string // from definition to reference
}

func (f *formatter) printf(format string, args ...any) { fmt.Fprintf(&f.text, format, args...) }

func quote(s string) string { return strings.ReplaceAll(strconv.Quote(s), "`", `\x60`) }

// reference returns a number behind its mark, and before that the part of a name that is harmless.
func reference(name string, mark byte, id int) string {
	hint := strings.Map(func(r rune) rune {
		if r < 128 && (isLetter(byte(r)) || isDigit(byte(r))) {
			return r
		}
		return -1
	}, name)
	return strings.TrimLeft(hint, "0123456789") + string(mark) + strconv.Itoa(id)
}

func (f *formatter) typ(t *Type) string {
	switch {
	case !t.Composite():
		return basicWords[t.Kind]
	case t.Kind == Array:
		return "[" + strconv.Itoa(t.Len) + "]" + f.typ(t.Elem)
	case f.known[t] != "":
		return f.known[t]
	}
	fields := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = quote(field.Name) + " " + f.typ(field.Type)
	}
	definition := quote(t.Name) + " {" + strings.Join(fields, ", ") + "}"
	if f.structs[definition] == "" {
		id := len(f.structs)
		f.structs[definition] = reference(t.Name, typeMark, id)
		fmt.Fprintf(&f.types, "struct %c%d %s\n", typeMark, id, definition)
	}
	f.known[t] = f.structs[definition]
	return f.known[t]
}

func (f *formatter) param(id ParamID) string {
	return reference(f.kernel.Params[id].Name, paramMark, int(id))
}

func varText(v *Var) string { return reference(v.Name, varMark, v.ID) }

// maxIndent keeps the text linear in the size of a deeply nested kernel.
const maxIndent = 32

func (f *formatter) list(list []Stmt, depth int) {
	f.printf(" {\n")
	for _, s := range list {
		f.text.WriteString(strings.Repeat("\t", min(depth+1, maxIndent)))
		f.stmt(s, depth+1)
		f.printf("\n")
	}
	f.printf("%s}", strings.Repeat("\t", min(depth, maxIndent)))
}

func (f *formatter) stmt(s Stmt, depth int) {
	switch s := s.(type) {
	case *Assign:
		f.printf("%s%s = %s", varText(s.Var), f.path(s.Path), f.expr(s.Value))
	case *Load:
		f.printf("%s = load %s", varText(s.Var), f.access(&s.Access))
	case *Store:
		f.printf("store %s = %s", f.access(&s.Access), f.expr(s.Value))
	case *Atomic:
		f.printf("%s = atomic %s %s, %s", varText(s.Var), atomicWords[s.Op], f.access(&s.Access), f.expr(s.Value))
		if s.Op == AtomicCompareSwap {
			f.printf(" expecting %s", f.expr(s.Expected))
		}
	case *Reduce:
		f.printf("reduce %s, %s", f.access(&s.Access), f.expr(s.Value))
	case *Check:
		f.printf("check %c%d %s", siteMark, s.Site, f.exprs(append([]*Expr{s.OK}, s.Values...)))
	case *If:
		f.printf("if %s", f.expr(s.Cond))
		if f.list(s.Then, depth); len(s.Else) > 0 {
			f.printf(" else")
			f.list(s.Else, depth)
		}
	case *Block:
		f.printf("block %c%d", labelMark, s.Label)
		f.list(s.Body, depth)
	case *Loop:
		f.printf("loop %c%d", labelMark, s.Label)
		f.list(s.Body, depth)
	case *For:
		f.printf("for %c%d %s from %s to %s by %d", labelMark, s.Label, varText(s.Var), f.expr(s.From), f.expr(s.To), s.Step)
		f.list(s.Body, depth)
	case *Break:
		f.printf("break %c%d", labelMark, s.Label)
	case *Barrier:
		f.printf("barrier %s", quote(s.Pos))
	}
}

func (f *formatter) access(a *Access) string {
	if f.kernel.Params[a.Param].Kind == LocalParam {
		return f.param(a.Param) + f.path(a.Path)
	}
	return fmt.Sprintf("%s(%s)%s %c%d", f.param(a.Param), f.exprs(a.Index), f.path(a.Path), siteMark, a.Site)
}

func (f *formatter) path(path []Step) (text string) {
	for _, step := range path {
		if step.Index != nil {
			text += "[" + f.expr(step.Index) + "]"
		} else {
			text += "[." + strconv.Itoa(step.Field) + "]"
		}
	}
	return text
}

func (f *formatter) exprs(list []*Expr) string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = f.expr(e)
	}
	return strings.Join(texts, ", ")
}

func (f *formatter) expr(e *Expr) string {
	switch {
	case e.Op == Const:
		return f.constant(e)
	case e.Op == Get:
		return varText(e.Var)
	case e.Op == Scalar:
		return f.param(e.Param)
	case e.Op == Len:
		return fmt.Sprintf("len(%s, %d)", f.param(e.Param), e.N)
	case e.Op <= GroupID:
		return fmt.Sprintf("%v(%d)", e.Op, e.N)
	case e.Op == Member:
		return fmt.Sprintf("member(%s, %d)", f.expr(e.Args[0]), e.N)
	case e.Op == Convert || e.Op == Bitcast || e.Op == Compose:
		return fmt.Sprintf("%v(%s, %s)", e.Op, f.typ(e.Type), f.exprs(e.Args))
	}
	return e.Op.String() + "(" + f.exprs(e.Args) + ")"
}

func (f *formatter) constant(e *Expr) string {
	t, text := e.Type, strconv.FormatUint(e.Bits, 10)
	switch {
	case t.Composite():
		return "zero(" + f.typ(t) + ")"
	case t.Kind == Bool:
		return strconv.FormatBool(e.Bits != 0)
	case t.Kind == Int64:
		return strconv.FormatInt(int64(e.Bits), 10)
	case t.Signed():
		text = strconv.FormatInt(int64(e.Bits), 10)
	case t.Float():
		if value := math.Float64frombits(e.Bits); math.IsNaN(value) || math.IsInf(value, 0) {
			text = fmt.Sprintf("bits %#x", e.Bits)
		} else {
			text = strconv.FormatFloat(value, 'g', -1, 8*t.Size())
		}
	}
	return f.typ(t) + "(" + text + ")"
}
