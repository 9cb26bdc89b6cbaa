// Package probe lets tests observe the accesses that a kernel makes when it runs as a plain Go function.
package probe

import "github.com/celer/celer/grid"

// Kind says how an element is used.
type Kind uint8

// The kinds of access.
const (
	Read   Kind = iota // At
	Write              // Set
	Refer              // Ref, after which the element may be read, written or both
	Reduce             // a reducer's Add
)

// An Observer is told of each access before its index is checked.
type Observer func(kind Kind, index grid.Point)

// A Point is embedded in the views of package kernel. Nothing of it is exported, so nothing shows there.
type Point struct{ observer Observer }

func (p *Point) point() *Point { return p }

// Watch attaches an observer to a view, and so to the copies and reducers that are then made of it.
func Watch(view interface{ point() *Point }, o Observer) { view.point().observer = o }

// Notify tells the observer, if there is one.
func Notify(p Point, kind Kind, index grid.Point) {
	if p.observer != nil {
		p.observer(kind, index)
	}
}
