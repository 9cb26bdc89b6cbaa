package ir

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/celer/celer/grid"
)

// Parse reads what [Format] wrote, in this version of celer or an earlier one, and verifies it.
func Parse(text string) (*Kernel, error) {
	p := &parser{scanner: scanner{rest: text, line: 1}, kernel: &Kernel{}}
	version, err := p.version()
	if err == nil && version > Version {
		return nil, fmt.Errorf("the kernel was generated in format %d, and this celer reads formats up to %d; update celer, or run this one's `celer gen`", version, Version)
	}
	if err == nil {
		err = p.remainder()
	}
	if err == nil {
		err = Verify(p.kernel)
	}
	if err != nil {
		return nil, fmt.Errorf("the kernel's generated text is damaged (%w); run `celer gen`", err)
	}
	return p.kernel, nil
}

type parser struct {
	scanner
	kernel  *Kernel
	structs []*Type
	depth   int
}

// version does not look past the number, since a later format may have other tokens.
func (p *parser) version() (version int, err error) {
	defer catch(&err)
	p.next()
	p.expect("celer")
	p.expect("ir")
	if version, _ = strconv.Atoi(p.token); version < 1 {
		p.unexpected("a version")
	}
	return version, nil
}

// remainder reads what follows the version.
func (p *parser) remainder() (err error) {
	defer catch(&err)
	p.next()
	p.header()
	p.declarations()
	p.expect("body")
	if p.kernel.Body = p.list(); p.token != "" {
		p.unexpected("the end")
	}
	return nil
}

func (p *parser) header() {
	k := p.kernel
	p.expect("kernel")
	k.Name = p.string()
	p.expect("dims")
	if k.Dims = p.number(); k.Dims < 1 || k.Dims > grid.MaxDims {
		p.fail("a kernel cannot have %d axes", k.Dims)
	}
	if p.accept("group") {
		lens := make([]int, k.Dims)
		for axis := range lens {
			lens[axis] = p.number()
		}
		k.Group = grid.Size(lens...)
	}
	k.Fast = p.accept("fast")
}

// word reads one of the given words, and returns its position.
func (p *parser) word(what string, words []string) int {
	i := slices.Index(words, p.token)
	if i < 0 {
		p.unexpected(what)
	}
	p.next()
	return i
}

func (p *parser) declarations() {
	k := p.kernel
	for p.accept("struct") {
		p.reference(typeMark, len(p.structs), len(p.structs)+1)
		t := &Type{Kind: Struct, Name: p.string()}
		p.expect("{")
		for more := true; more; more = p.accept(",") {
			t.Fields = append(t.Fields, Field{p.string(), p.typ()})
		}
		p.expect("}")
		p.structs = append(p.structs, t)
	}
	for slices.Contains(paramWords[:], p.token) {
		param := Param{Kind: ParamKind(p.word("a parameter", paramWords[:]))}
		p.reference(paramMark, len(k.Params), len(k.Params)+1)
		param.Name, param.Type = p.string(), p.typ()
		if p.accept("dims") {
			param.Dims = p.number()
		}
		param.Declared = p.accept("declared")
		k.Params = append(k.Params, param)
	}
	for p.accept("var") {
		p.reference(varMark, len(k.Vars), len(k.Vars)+1)
		k.NewVar(p.string(), p.typ())
	}
	for p.accept("site") {
		p.reference(siteMark, len(k.Sites), len(k.Sites)+1)
		site := Site{Fault: Fault(p.word("a fault", faultWords[:])), Pos: p.string()}
		if p.atString() {
			site.Message = p.string()
		}
		k.Sites = append(k.Sites, site)
	}
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.fail("it nests more than %d deep", MaxDepth)
	}
}

func (p *parser) ascend() { p.depth-- }

func (p *parser) typ() *Type {
	p.descend()
	defer p.ascend()
	switch {
	case p.accept("["):
		n := p.number()
		p.expect("]")
		return &Type{Kind: Array, Len: n, Elem: p.typ()}
	case p.at(typeMark):
		return p.structs[p.reference(typeMark, 0, len(p.structs))]
	}
	return Basic(Kind(p.word("a type", basicWords[:])))
}

func (p *parser) param() ParamID { return ParamID(p.reference(paramMark, 0, len(p.kernel.Params))) }
func (p *parser) site() SiteID   { return SiteID(p.reference(siteMark, 0, len(p.kernel.Sites))) }
func (p *parser) label() Label   { return Label(p.reference(labelMark, 0, math.MaxInt32)) }
func (p *parser) variable() *Var { return p.kernel.Vars[p.reference(varMark, 0, len(p.kernel.Vars))] }

func (p *parser) list() (list []Stmt) {
	p.descend()
	defer p.ascend()
	for p.expect("{"); !p.accept("}"); {
		list = append(list, p.stmt())
	}
	return list
}

// after reads an expression that follows a token.
func (p *parser) after(token string) *Expr {
	p.expect(token)
	return p.expr()
}

func (p *parser) stmt() Stmt {
	switch {
	case p.at(varMark):
		return p.assignment()
	case p.accept("store"):
		return &Store{Access: p.access(), Value: p.after("=")}
	case p.accept("reduce"):
		return &Reduce{Access: p.access(), Value: p.after(",")}
	case p.accept("check"):
		s := &Check{Site: p.site(), OK: p.expr()}
		if p.accept(",") {
			s.Values = p.exprs()
		}
		return s
	case p.accept("if"):
		s := &If{Cond: p.expr(), Then: p.list()}
		if p.accept("else") {
			s.Else = p.list()
		}
		return s
	case p.accept("block"):
		return &Block{Label: p.label(), Body: p.list()}
	case p.accept("loop"):
		return &Loop{Label: p.label(), Body: p.list()}
	case p.accept("for"):
		s := &For{Label: p.label(), Var: p.variable(), From: p.after("from"), To: p.after("to")}
		p.expect("by")
		s.Step, s.Body = p.number(), p.list()
		return s
	case p.accept("break"):
		return &Break{Label: p.label()}
	case p.accept("barrier"):
		return &Barrier{Pos: p.string()}
	}
	p.unexpected("a statement")
	return nil
}

func (p *parser) assignment() Stmt {
	v, path := p.variable(), p.path()
	p.expect("=")
	switch {
	case path == nil && p.accept("load"):
		return &Load{Var: v, Access: p.access()}
	case path == nil && p.accept("atomic"):
		s := &Atomic{Var: v, Op: AtomicOp(p.word("an atomic operation", atomicWords[:])), Access: p.access(), Value: p.after(",")}
		if s.Op == AtomicCompareSwap {
			s.Expected = p.after("expecting")
		}
		return s
	}
	return &Assign{Var: v, Path: path, Value: p.expr()}
}

func (p *parser) access() Access {
	a := Access{Param: p.param()}
	if p.kernel.Params[a.Param].Kind == LocalParam {
		a.Path = p.path()
		return a
	}
	if p.expect("("); p.token != ")" {
		a.Index = p.exprs()
	}
	p.expect(")")
	a.Path, a.Site = p.path(), p.site()
	return a
}

func (p *parser) path() (path []Step) {
	for p.accept("[") {
		if strings.HasPrefix(p.token, ".") {
			path = append(path, Step{Field: read(&p.scanner, "a field", func(s string) (int, error) { return strconv.Atoi(s[1:]) })})
		} else {
			path = append(path, Step{Index: p.expr()})
		}
		p.expect("]")
	}
	return path
}

func (p *parser) exprs() (list []*Expr) {
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expr())
	}
	return list
}

func (p *parser) expr() *Expr {
	p.descend()
	defer p.ascend()
	switch {
	case p.at(varMark):
		return p.variable().Ref()
	case p.at(paramMark):
		id := p.param()
		return &Expr{Op: Scalar, Type: p.kernel.Params[id].Type, Param: id}
	case p.accept("true"):
		return &Expr{Op: Const, Type: BoolType, Bits: 1}
	case p.accept("false"):
		return Zero(BoolType)
	case p.token != "" && !isLetter(p.token[0]):
		return Int(p.number())
	}
	var e *Expr
	if p.accept("zero") {
		p.expect("(")
		e = Zero(p.typ())
	} else if slices.Contains(basicWords[:], p.token) {
		e = p.constant(p.typ())
	} else {
		e = p.operation(Len + Op(p.word("an expression", opNames[Len:])))
	}
	p.expect(")")
	return e
}

func (p *parser) constant(t *Type) *Expr {
	p.expect("(")
	switch {
	case t.Signed():
		return &Expr{Op: Const, Type: t, Bits: uint64(p.number())}
	case t.Float() && !p.accept("bits"):
		return Float(t, read(&p.scanner, "a number", func(s string) (float64, error) { return strconv.ParseFloat(s, 8*t.Size()) }))
	}
	return &Expr{Op: Const, Type: t, Bits: read(&p.scanner, "a number", func(s string) (uint64, error) { return strconv.ParseUint(s, 0, 64) })}
}

func (p *parser) operation(op Op) *Expr {
	p.expect("(")
	switch {
	case op == Len:
		id := p.param()
		p.expect(",")
		return &Expr{Op: Len, Type: IntType, Param: id, N: p.number()}
	case op <= GroupID:
		return Axis(op, p.number())
	case op == Member:
		whole := p.expr()
		p.expect(",")
		n := p.number()
		if n < 0 || n >= len(whole.Type.Fields) {
			p.fail("there is no field %d", n)
		}
		return &Expr{Op: Member, Type: whole.Type.Fields[n].Type, Args: []*Expr{whole}, N: n}
	case op == Convert || op == Bitcast || op == Compose:
		t := p.typ()
		p.expect(",")
		return &Expr{Op: op, Type: t, Args: p.exprs()}
	}
	e := Apply(op, p.exprs()...)
	if e.Type == nil {
		p.fail("only an array has elements")
	}
	return e
}
