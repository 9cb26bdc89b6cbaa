package csource

import (
	"slices"
	"testing"

	"github.com/celer/celer/internal/compiler/ir"
)

func TestAStoreWaitsOnlyIfNothingAfterItCouldTell(t *testing.T) {
	store := func(param ir.ParamID) *ir.Store { return &ir.Store{Access: ir.Access{Param: param}} }
	load := func(param ir.ParamID) *ir.Load { return &ir.Load{Access: ir.Access{Param: param}} }
	const own, other, aliased, alias = 0, 1, 2, 3
	a, b, shared := store(own), store(own), store(aliased)
	for name, c := range map[string]struct {
		body []ir.Stmt
		want []*ir.Store
	}{
		"after loads":                {[]ir.Stmt{load(own), a, load(other), &ir.If{Then: []ir.Stmt{b}}}, []*ir.Store{a, b}},
		"before a load":              {[]ir.Stmt{a, load(own), b}, []*ir.Store{b}},
		"before an atomic":           {[]ir.Stmt{a, &ir.Atomic{}}, nil},
		"before a store in a loop":   {[]ir.Stmt{a, &ir.Loop{Body: []ir.Stmt{&ir.Block{Body: []ir.Stmt{b}}}}}, nil},
		"in two places":              {[]ir.Stmt{a, b, a}, nil},
		"before a load of an alias":  {[]ir.Stmt{shared, load(alias)}, nil},
		"of an alias, before a load": {[]ir.Stmt{shared, load(own)}, []*ir.Store{shared}},
	} {
		k := &ir.Kernel{Params: slices.Repeat([]ir.Param{{Type: ir.IntType}}, 4), Body: c.body}
		if got := holdable(k, []Param{aliased: {Aliased: true}, alias: {Aliased: true}}); !slices.Equal(got, c.want) {
			t.Errorf("%s: %d stores wait, want %d", name, len(got), len(c.want))
		}
	}
}
