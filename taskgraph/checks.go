package taskgraph

import (
	"errors"

	"github.com/celer/celer/internal/diag"
)

// A Policy says what to do about one kind of mistake.
type Policy = diag.Policy

// The policies.
const (
	Fail   = diag.Fail
	Warn   = diag.Warn
	Ignore = diag.Ignore
)

// Checks holds a policy for each mistake that the generators can let pass. The zero value fails on all.
type Checks struct {
	UninitializedRead Policy
	OverlappingWrites Policy
	// Oversubscription applies to tasks that cannot be oversubscribed. Unless it fails, the hint is dropped.
	Oversubscription Policy
	// Warn receives the warnings.
	Warn func(error)
}

// The mistakes and warnings, for [errors.Is].
var (
	ErrUninitializedRead = errors.New("read of unwritten data")
	ErrOverlappingWrites = errors.New("overlapping writes")
	ErrOversubscription  = errors.New("cannot be oversubscribed")
	ErrReleased          = errors.New("use after release")
	ErrManyEpochs        = errors.New("frequent waits keep tasks from overlapping")
)
