package query

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Filter picks records.
type Filter struct {
	text  string
	check func(*Job) error
	cases []Case
}

// A Case is what a filter does with one kind of record.
type Case struct {
	kind  reflect.Type
	match func(any) bool
}

// On returns the case for the records of kind K.
func On[K any](match func(K) bool) Case {
	return Case{reflect.TypeFor[K](), func(record any) bool {
		k, ok := record.(K)
		return ok && match(k)
	}}
}

// NewFilter returns a filter that picks what any of its cases does. If check is set, it says whether
// the things that the filter names exist.
func NewFilter(text string, check func(*Job) error, cases ...Case) Filter {
	return Filter{text, check, cases}
}

// Through returns a filter that applies inner to a record of kind K that each case looks up.
func Through[K any](name string, inner Filter, cases func(match func(K) bool) []Case) Filter {
	check := func(job *Job) error { return inner.validate(job, reflect.TypeFor[K]()) }
	return Filter{name + "(" + inner.text + ")", check, cases(func(k K) bool { return inner.matches(k) })}
}

// String gives the call that made the filter.
func (f Filter) String() string { return f.text }

func (f Filter) matches(record any) bool {
	return slices.ContainsFunc(f.cases, func(c Case) bool { return c.match(record) })
}

// validate refuses a filter that could match nothing, whatever the generators did.
func (f Filter) validate(job *Job, kind reflect.Type) error {
	if !slices.ContainsFunc(f.cases, func(c Case) bool { return compatible(c.kind, kind) }) {
		return fmt.Errorf("the filter %v can never match a record of type %v", f, kind)
	}
	if f.check != nil {
		if err := f.check(job); err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
	}
	return nil
}

func compatible(a, b reflect.Type) bool { return a.AssignableTo(b) || b.AssignableTo(a) }

// call formats an operation for a set's chain.
func call[A any](name string, args ...A) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	return name + "(" + strings.Join(texts, ", ") + ")"
}
