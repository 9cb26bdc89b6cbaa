package bounds

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/bounds/symbolic"
	"github.com/celer/celer/internal/compiler/ir"
)

// A namer prints terms as Go, with the kernel's own names.
type namer struct{ kernel *ir.Kernel }

// maxDepth is how much of a term is printed.
const maxDepth = 6

// operators holds the signs and precedences of Go.
var operators = [ir.Ops]struct {
	sign string
	rank int
}{
	ir.Mul: {"*", 5}, ir.Div: {"/", 5}, ir.Rem: {"%", 5}, ir.Shl: {"<<", 5}, ir.Shr: {">>", 5}, ir.BitAnd: {"&", 5},
	ir.Add: {"+", 4}, ir.Sub: {"-", 4}, ir.BitOr: {"|", 4}, ir.BitXor: {"^", 4},
	ir.And: {" && ", 2}, ir.Or: {" || ", 1},
}

// comparisons holds each one's sign and that of its negation, and then the same with the sides swapped.
var comparisons = [...][4]string{
	ir.Eq: {" == ", " != ", " == ", " != "}, ir.Ne: {" != ", " == ", " != ", " == "},
	ir.Lt: {" < ", " >= ", " > ", " <= "}, ir.Le: {" <= ", " > ", " >= ", " < "},
}

func isComparison(t *symbolic.Term) bool { return ir.Eq <= t.Op && t.Op <= ir.Le }

const unaryRank = 6

func (n namer) term(t *symbolic.Term) string { return n.nested(t, 0, 0) }

func letter(dims, axis int) string { return string("ZYX"[grid.MaxDims-dims+axis]) }

func (n namer) letter(axis int) string { return letter(n.kernel.Dims, axis) }

func (n namer) nested(t *symbolic.Term, least, depth int) string {
	text, rank := n.ranked(t, depth)
	if rank < least {
		return "(" + text + ")"
	}
	return text
}

func (n namer) ranked(t *symbolic.Term, depth int) (text string, rank int) {
	if text := n.leaf(t); text != "" {
		return text, unaryRank
	}
	if depth == maxDepth {
		return "...", unaryRank
	}
	arg := func(t *symbolic.Term, i, least int) string { return n.nested(t.Args[i], least, depth+1) }
	switch first := t.Args[0]; {
	case t.Op == ir.Convert, isFormality(t):
		return n.ranked(first, depth)
	case t.Op == ir.Select:
		return arg(t, 1, 1) + " if " + arg(t, 0, 1) + " else " + arg(t, 2, 0), 0
	case isComparison(t), t.Op == ir.Not && isComparison(first):
		variant := 0
		if t.Op == ir.Not {
			t, variant = first, 1
		}
		if t.Args[0].Uniform && !t.Args[1].Uniform {
			return arg(t, 1, 4) + comparisons[t.Op][variant+2] + arg(t, 0, 4), 3
		}
		return arg(t, 0, 4) + comparisons[t.Op][variant] + arg(t, 1, 4), 3
	case t.Op == ir.Not, t.Op == ir.Neg, t.Op == ir.BitNot:
		return map[ir.Op]string{ir.Not: "!", ir.Neg: "-", ir.BitNot: "^"}[t.Op] + arg(t, 0, unaryRank), unaryRank
	case operators[t.Op].sign != "":
		op := operators[t.Op]
		return arg(t, 0, op.rank) + op.sign + arg(t, 1, op.rank+1), op.rank
	}
	args := make([]string, len(t.Args))
	for i := range args {
		args[i] = arg(t, i, 0)
	}
	return t.Op.String() + "(" + strings.Join(args, ", ") + ")", unaryRank
}

// isFormality reports whether t clamps a loop's bound only to keep it from overflowing.
func isFormality(t *symbolic.Term) bool {
	if t.Op != ir.Min && t.Op != ir.Max || t.Args[1].Op != ir.Const {
		return false
	}
	limit := int(t.Args[1].Bits)
	return limit >= math.MaxInt-1 || limit <= math.MinInt+1
}

func (n namer) leaf(t *symbolic.Term) string {
	switch t.Op {
	case ir.Const:
		if t.Type.Kind == ir.Bool {
			return strconv.FormatBool(t.Bits != 0)
		} else if t.Type.Signed() {
			return strconv.Itoa(int(t.Bits))
		}
		return strconv.FormatUint(t.Bits, 10)
	case ir.Item:
		return "at." + n.letter(t.N)
	case ir.InGroup:
		return "local." + n.letter(t.N)
	case ir.GroupID:
		return "group." + n.letter(t.N)
	case ir.RangeMin:
		return "origin." + n.letter(t.N)
	case ir.RangeLen:
		return "size." + n.letter(t.N)
	case symbolic.Opaque:
		return "?"
	}
	switch {
	case t.Name != "" || len(t.Args) > 0 && t.Op < ir.Ops:
		return t.Name
	case t.Op == ir.Len:
		p := n.kernel.Params[t.Param]
		return p.Name + ".size." + letter(p.Dims, t.N)
	}
	return "i" + strconv.Itoa(t.ID)
}

// access gives an access's index, the loops that it depends on, and the conditions that can narrow it.
func (n namer) access(a *symbolic.Access) string {
	index := make([]string, len(a.Index))
	for axis, t := range a.Index {
		index[axis] = n.term(t)
	}
	text := "[" + strings.Join(index, ", ") + "]"
	seen, entries := map[*symbolic.Term]bool{}, map[[2]*symbolic.Term]bool{}
	var loops func(terms []*symbolic.Term)
	loops = func(terms []*symbolic.Term) {
		for _, t := range terms {
			if seen[t] {
				continue
			}
			seen[t] = true
			switch loops(t.Args); t.Op {
			case symbolic.Carried:
				text += fmt.Sprintf(", %s from %s", n.term(t), n.term(t.Args[0]))
			case symbolic.Counter:
				entries[[2]*symbolic.Term(t.Args)], entries[[2]*symbolic.Term{t.Args[1], t.Args[0]}] = true, true
				text += fmt.Sprintf(", %s from %s until %s", n.term(t), n.term(t.Args[0]), n.term(t.Args[1]))
			}
		}
	}
	loops(a.Index)
	var conditions []string
	for _, c := range a.Path {
		if !c.Blind && (c.Op != ir.Lt || !entries[[2]*symbolic.Term(c.Args)]) {
			conditions = append(conditions, n.nested(c, 2, 0))
		}
	}
	if len(conditions) > 0 {
		text += ", if " + strings.Join(conditions, " && ")
	}
	return text
}
