// Package dag is the machinery that the task, command and instruction graphs share: vertices, edges,
// fronts, horizons, access histories and drawing.
//
// Edges name their predecessor by id, and a generator keeps ids rather than vertices. So a vertex
// lives only as long as whoever runs or records it holds it, and graphs prune themselves.
package dag

import "strings"

// ID is the id type of a graph. Ids count up from 0 in topological order.
type ID interface {
	~int
	String() string
}

// Reasons is a set of reasons for an edge.
type Reasons uint8

// The reasons.
const (
	Data         Reasons = 1 << iota // reads what the predecessor wrote
	Anti                             // overwrites what the predecessor read or wrote
	SideEffect                       // affects the same host object
	Collective                       // is next in the same collective group
	Front                            // is a horizon or epoch, and nothing else follows the predecessor
	Anchor                           // has nothing to follow but the newest epoch or applied horizon
	Lifetime                         // uses what the predecessor allocated, or frees what it used
	SplitReceive                     // awaits a part of the predecessor's receive
)

var reasonNames = [...]string{"data", "anti", "side effect", "collective", "front", "anchor", "lifetime", "split receive"}

// True reports whether the edge has any reason but [Anti].
func (r Reasons) True() bool { return r&^Anti != 0 }

func (r Reasons) String() string {
	var names []string
	for bit, name := range reasonNames {
		if r&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}

// An Edge leads to a vertex from one of its predecessors.
type Edge[I ID] struct {
	From    I
	Reasons Reasons
}

// A Vertex is the part that all records share.
type Vertex[I ID] struct {
	ID I
	// Edges has one entry per direct predecessor, in ascending order.
	Edges []Edge[I]
}

// Links returns the vertex of a record, whatever its kind.
func (v *Vertex[I]) Links() *Vertex[I] { return v }

// A Record is a vertex with the fields of its kind.
type Record[I ID] interface{ Links() *Vertex[I] }
