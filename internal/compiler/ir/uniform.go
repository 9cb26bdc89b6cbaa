package ir

// DivergentBarriers returns the barriers that some items of a work group might reach while others do not.
//
// A value is uniform if it follows from constants, scalars, lengths and the group's id alone. Whatever is
// loaded is not, and neither is a variable that is assigned where the items may have parted ways.
func DivergentBarriers(k *Kernel) []*Barrier {
	if !k.Grouped() {
		return nil
	}
	return uniformityOf(k).divergent
}

// Divergent returns the statements that the items of a work group may not all run alike: with the same
// operands or, for a loop, for the same number of turns. No barrier depends on what those do.
func Divergent(k *Kernel) map[Stmt]bool { return uniformityOf(k).apart }

func uniformityOf(k *Kernel) *uniformity {
	u := &uniformity{varying: make([]bool, len(k.Vars)), uneven: map[Label]bool{}, left: map[Label]bool{}, apart: map[Stmt]bool{}}
	for u.changed = true; u.changed; {
		u.changed, u.divergent = false, nil
		u.list(k.Body, false)
	}
	return u
}

type uniformity struct {
	varying []bool         // by variable
	uneven  map[Label]bool // loops that items may leave in different iterations
	changed bool           // one of the above has grown
	// left holds the enclosing statements from which only some items may have broken out.
	left      map[Label]bool
	apart     map[Stmt]bool
	divergent []*Barrier
}

func (u *uniformity) varies(s Stmt) bool {
	switch s.(type) {
	case *Load, *Atomic:
		return true
	}
	for _, operand := range Operands(s) {
		for e := range operand.Nodes {
			if e.Op == Item || e.Op == InGroup || e.Op == Get && u.varying[e.Var.ID] {
				return true
			}
		}
	}
	return false
}

// list walks statements. parted says that only some of the items may be running them.
func (u *uniformity) list(list []Stmt, parted bool) {
	for _, s := range list {
		apart := parted || len(u.left) > 0 || u.varies(s)
		if v := Assigned(s); v != nil && apart && !u.varying[v.ID] {
			u.varying[v.ID], u.changed = true, true
		}
		u.apart[s] = apart
		switch s := s.(type) {
		case *Barrier:
			if apart {
				u.divergent = append(u.divergent, s)
			}
		case *Break:
			if apart {
				u.left[s.Label] = true
			}
		case *If:
			u.list(s.Then, apart)
			u.list(s.Else, apart)
		case *Block:
			u.list(s.Body, apart)
			delete(u.left, s.Label)
		case *Loop:
			u.loop(s.Label, s.Body, apart)
			u.apart[s] = apart || u.uneven[s.Label]
		case *For:
			u.loop(s.Label, s.Body, apart)
			u.apart[s] = apart || u.uneven[s.Label]
		}
	}
}

func (u *uniformity) loop(label Label, body []Stmt, parted bool) {
	if u.list(body, parted || u.uneven[label]); len(u.left) > 0 && !u.uneven[label] {
		u.uneven[label], u.changed = true, true
	}
	delete(u.left, label)
}
