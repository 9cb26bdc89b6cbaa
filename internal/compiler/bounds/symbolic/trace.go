package symbolic

import "github.com/celer/celer/internal/compiler/ir"

// A Trace is all that a kernel does which bears on indices and failures.
type Trace struct {
	Accesses []Access
	Checks   []Check
	Elements []Element
	// Extra holds the values of the expressions that [Run] was given.
	Extra []*Term
	// Terms holds the terms that the above depend on, by ID, and Uniforms and Carried those of these kinds.
	Terms, Uniforms, Carried []*Term
	// Inputs holds the uniform terms through which alone a task's scalars have any effect on the above.
	Inputs []*Term
}

// Kind says what an access does.
type Kind uint8

// The kinds of access.
const (
	Load   Kind = iota
	Reload      // of an element that the item has certainly written
	Store
	Atomic
	Reduce
)

// An Access is one to a buffer or a reduction.
type Access struct {
	Kind  Kind
	Param ir.ParamID
	Site  ir.SiteID
	Index []*Term
	Path  Path
	// Whole means that it is to an element and not to a part of one.
	Whole bool
}

// A Check fails if OK does not hold.
type Check struct {
	Site ir.SiteID
	OK   *Term
	Path Path
}

// An Element is an index at which whole elements are stored. An item that ends without failing has stored one
// for all values of the counters for which Stored holds.
type Element struct {
	Param  ir.ParamID
	Site   ir.SiteID
	Index  []*Term
	Stored *Term
}

// Run traces a kernel, and some expressions without variables.
func Run(k *ir.Kernel, extra []*ir.Expr) *Trace {
	t := &Trace{}
	r := runner{builder: newBuilder(), kernel: k, trace: t, elements: map[place]int{}}
	r.vars, r.stored = make([]*Term, len(k.Vars)), map[int]*Term{}
	r.list(k.Body)
	for i := range t.Elements {
		t.Elements[i].Stored = r.hasStored(&r.state, i)
	}
	t.Extra = r.values(extra)
	t.keepNeeded(r.terms)
	return t
}

func (t *Trace) keepNeeded(all []*Term) {
	needed, input := make([]bool, len(all)), make([]bool, len(all))
	var need func(terms []*Term, direct bool)
	need = func(terms []*Term, direct bool) {
		for _, term := range terms {
			input[term.ID] = input[term.ID] || direct && term.Uniform && term.Op != ir.Const
			if needed[term.ID] {
				continue
			}
			needed[term.ID] = true
			if need(term.Args, !term.Uniform); term.Op == Carried {
				need([]*Term{term.Next}, true)
				need(term.Again, true)
			}
		}
	}
	for _, a := range t.Accesses {
		need(a.Index, true)
		need(a.Path, true)
	}
	for _, c := range t.Checks {
		need([]*Term{c.OK}, true)
		need(c.Path, true)
	}
	for _, e := range t.Elements {
		need([]*Term{e.Stored}, true)
	}
	need(t.Extra, true)
	for id, term := range all {
		if !needed[id] {
			continue
		}
		term.ID, t.Terms = len(t.Terms), append(t.Terms, term)
		if input[id] {
			t.Inputs = append(t.Inputs, term)
		}
		if term.Uniform {
			t.Uniforms = append(t.Uniforms, term)
		} else if term.Op == Carried {
			t.Carried = append(t.Carried, term)
		}
	}
}
