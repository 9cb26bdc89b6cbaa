package csource

import (
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// Held stores wait in registers. So an item holds at most maxHeld bytes, of elements of at most maxHeldElement.
const maxHeld, maxHeldElement = 64, 256

// holdable returns, in order, the stores to buffers that may wait until their item has ended: each runs at most
// once, and nothing after it touches its buffer except other such stores. As items are unordered, they may then
// wait for other items too.
func holdable(k *ir.Kernel, params []Param) (stores []*ir.Store) {
	repeats := map[ir.Stmt]bool{}
	seen := map[ir.Stmt]bool{}
	for s := range ir.Statements(k.Body) {
		repeats[s], seen[s] = repeats[s] || seen[s], true
		switch s.(type) {
		case *ir.Loop, *ir.For:
			body, _ := ir.Bodies(s)
			for inner := range ir.Statements(body) {
				repeats[inner] = true
			}
		}
	}
	const anyAliased ir.ParamID = -1
	touchedLater, room := map[ir.ParamID]bool{}, maxHeld
	for _, s := range slices.Backward(slices.Collect(ir.Statements(k.Body))) {
		a := ir.AccessOf(s)
		if a == nil || k.Params[a.Param].Kind != ir.BufferParam {
			continue
		}
		memory := a.Param
		if params[a.Param].Aliased {
			memory = anyAliased
		}
		element := k.Params[a.Param].Type
		size := ir.PartType(element, a.Path).Size()
		varies := slices.ContainsFunc(a.Path, func(step ir.Step) bool { return step.Index != nil && step.Index.Op != ir.Const })
		if store, ok := s.(*ir.Store); ok && !repeats[s] && !touchedLater[memory] && !varies && size <= room && element.Size() <= maxHeldElement {
			stores, room = append(stores, store), room-size
		} else {
			touchedLater[memory] = true
		}
	}
	slices.Reverse(stores)
	return stores
}

// holdStores writes celer_held, with a place for each of the stores; celer_holdN, which diverts one there; and
// celer_flush.
func (b *backend) holdStores(stores []*ir.Store) {
	var fields, holds, flushes section
	for n, s := range stores {
		typ, path := b.argument(s.Param).typ, b.printer.Path(b.kernel.Params[s.Param].Type, s.Path)
		fields.line("\tbool set%d; celer_global %s* to%[1]d; %[2]s value%[1]d;", n, typ)
		holds.line("celer_inline %[2]s* celer_hold%[1]d(celer_held* h, celer_global %[2]s* to) { h->set%[1]d = true; h->to%[1]d = to; return &h->value%[1]d; }", n, typ)
		flushes.line("\tif (h->set%d) h->to%[1]d->v%s = h->value%[1]d.v%[2]s;", n, path)
	}
	b.functions.line("typedef struct {\n%s} celer_held;\n%sceler_inline void celer_flush(celer_held* h) {\n%s}", &fields, &holds, &flushes)
}
