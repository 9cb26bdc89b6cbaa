package query

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
)

// listed is how many records a message describes.
const listed = 16

// String gives the set's chain of operations and its records.
func (s Set) String() string {
	if !s.Valid() {
		return "the zero query"
	}
	return s.chain + s.graph.list(s.keys)
}

func (s Set) show(role string) string { return "\n  " + role + ": " + s.String() }

func (g *Graph) list(keys []key) string {
	if len(keys) == 0 {
		return "\n    no records"
	}
	var text strings.Builder
	for _, k := range keys[:min(len(keys), listed)] {
		fmt.Fprintf(&text, "\n    %s %s", g.label(k), describe(g.record(k)))
	}
	if len(keys) > listed {
		fmt.Fprintf(&text, "\n    and %d more", len(keys)-listed)
	}
	return text.String()
}

// label gives a record's id, with its node if the graph has several.
func (g *Graph) label(k key) string {
	var id fmt.Stringer
	switch r := g.record(k).(type) {
	case *taskgraph.Record:
		id = r.ID
	case cmdgraph.Record:
		id = r.Links().ID
	case instrgraph.Record:
		id = r.Links().ID
	case instrgraph.Pilot:
		id = r.Message
	}
	if len(g.nodes) > 1 {
		return fmt.Sprintf("%v:%v", k.node, id)
	}
	return id.String()
}

// describe gives a record's kind and fields, and the task for which it was made.
func describe(record any) string {
	if task, ok := record.(*taskgraph.Record); ok {
		return describeTask(task)
	}
	value := reflect.Indirect(reflect.ValueOf(record))
	text := value.Type().Name() + "{" + strings.Join(appendFields(nil, value), ", ") + "}"
	if task := TaskOf(record); task != nil {
		text += " for " + task.String()
	}
	return text
}

func describeTask(task *taskgraph.Record) string {
	parts := []string{task.Kind.String()}
	switch {
	case task.Kind == taskgraph.Epoch:
		parts[0] += " (" + task.Action.String() + ")"
	case task.Name != "":
		parts[0] += fmt.Sprintf(" %q", task.Name)
	}
	for _, a := range task.Accesses {
		parts = append(parts, fmt.Sprintf("%v %v of %v", a.Mode, a.Region, a.Buffer))
	}
	for _, r := range task.Reductions {
		parts = append(parts, fmt.Sprintf("%v into %v", r.ID, r.Buffer))
	}
	for _, object := range task.Effects {
		parts = append(parts, "affects "+object.ID.String())
	}
	return strings.Join(parts, ", ")
}

// appendFields appends a struct's fields, but for its header, empty lists and nil pointers.
func appendFields(fields []string, value reflect.Value) []string {
	for i := range value.NumField() {
		field, v := value.Type().Field(i), value.Field(i)
		switch {
		case !field.IsExported() || field.Name == "Header":
		case field.Anonymous && v.Kind() == reflect.Struct:
			fields = appendFields(fields, v)
		case v.Kind() == reflect.Slice && v.Len() == 0, v.Kind() == reflect.Pointer && v.IsNil():
		default:
			fields = append(fields, fmt.Sprintf("%s: %v", field.Name, v))
		}
	}
	return fields
}

// TaskOf returns a task itself, or the task for which a command or instruction was made, or nil.
func TaskOf(record any) *taskgraph.Record {
	switch r := record.(type) {
	case *taskgraph.Record:
		return r
	case cmdgraph.Record:
		return r.Head().Task
	case instrgraph.Record:
		return r.Head().Task()
	}
	return nil
}
