package ir

// A Stmt is one of the pointer types of this file.
type Stmt interface{ stmt() }

// A Step selects a part of a value: an array's element if Index, an int, is set, and else a struct's field.
// An index outside the array selects any of its elements; a Check comes first where that matters.
type Step struct {
	Field int
	Index *Expr
}

// Assign sets a variable, or the part of it that Path selects.
type Assign struct {
	Var   *Var
	Path  []Step
	Value *Expr
}

// An Access names an element of a buffer or reduction, or the local memory, and then a part of that.
type Access struct {
	Param ParamID
	// Index has one int per axis of the parameter. Unless it is proved valid, it is checked, and Site fails.
	Index []*Expr
	Path  []Step
	// Site is that of a BufferIndex fault. It means nothing for local memory.
	Site SiteID
}

// Load reads a buffer or local memory into a variable.
type Load struct {
	Var *Var
	Access
}

// Store writes a buffer or local memory.
type Store struct {
	Access
	Value *Expr
}

// AtomicOp is what an [Atomic] does.
type AtomicOp uint8

// The atomic operations.
const (
	AtomicAdd AtomicOp = iota
	AtomicMin
	AtomicMax
	AtomicAnd
	AtomicOr
	AtomicXor
	AtomicSwap
	AtomicCompareSwap // stores Value if the old value is Expected
)

// Atomic updates an integer of 32 or 64 bits in a buffer or local memory in one step, and sets Var to its
// old value. It orders no other access.
type Atomic struct {
	Var *Var
	Op  AtomicOp
	Access
	Value, Expected *Expr
}

// Reduce combines a value into an element of a reduction. Its Path is empty.
type Reduce struct {
	Access
	Value *Expr
}

// Check fails the item at Site unless OK holds. Values, up to three ints, go into the message: for an
// ArrayIndex, the index and the length.
type Check struct {
	OK     *Expr
	Site   SiteID
	Values []*Expr
}

// If runs one of two lists.
type If struct {
	Cond       *Expr
	Then, Else []Stmt
}

// A Label names a Block, Loop or For. It is unique within its kernel.
type Label int

// Block runs its body once. A return, a continue and the end of a switch are each a Break from one.
type Block struct {
	Label Label
	Body  []Stmt
}

// Loop runs its body until something breaks out of it.
type Loop struct {
	Label Label
	Body  []Stmt
}

// For runs its body with the int Var set to From, From+Step and so on, while that is below To or, for a
// negative Step, above it. From and To are evaluated once, Step is not 0, and nothing else assigns Var,
// which has no value after the loop. The loop also ends if the next value would overflow.
type For struct {
	Label    Label
	Var      *Var
	From, To *Expr
	Step     int
	Body     []Stmt
}

// Break leaves the enclosing statement that has the label.
type Break struct{ Label Label }

// Barrier waits for the items of the work group, and orders their accesses. All of them reach it, because
// the conditions and loop bounds that lead there, breaks included, are the same for the whole group.
type Barrier struct {
	// Pos is file:line, without the directory. It may be empty.
	Pos string
}

func (*Assign) stmt()  {}
func (*Load) stmt()    {}
func (*Store) stmt()   {}
func (*Atomic) stmt()  {}
func (*Reduce) stmt()  {}
func (*Check) stmt()   {}
func (*If) stmt()      {}
func (*Block) stmt()   {}
func (*Loop) stmt()    {}
func (*For) stmt()     {}
func (*Break) stmt()   {}
func (*Barrier) stmt() {}
