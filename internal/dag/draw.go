package dag

import (
	"fmt"
	"math/bits"

	"github.com/emicklei/dot"
)

// A Drawing is a graph on its way to DOT. It owns every choice of style, so that the three graphs look alike.
type Drawing struct {
	graph    *dot.Graph
	vertices map[string]dot.Node
	clusters map[string]*dot.Graph
}

// A Figure is how one vertex looks.
type Figure struct {
	Role Role
	Label
	// Cluster, unless its heading is empty, frames all figures that have a cluster with that heading.
	Cluster Label
}

// A Label is plain text; the drawing escapes it.
type Label struct {
	Heading string
	Lines   []string
	Tooltip string
}

// Add appends a line.
func (l *Label) Add(format string, args ...any) {
	l.Lines = append(l.Lines, fmt.Sprintf(format, args...))
}

// Role is the part that a vertex plays, which decides its shape and colour.
type Role uint8

// The roles.
const (
	Bookkeeping Role = iota
	DeviceWork
	HostWork
	Memory
	Movement
	Outgoing
	Incoming
	Announcement
	HorizonMark
	EpochMark
)

var roleStyles = [...]struct{ shape, style, fill string }{
	Bookkeeping:  {"box", "filled", "white"},
	DeviceWork:   {"box", "filled,bold", "#ffe0b2"},
	HostWork:     {"box", "filled,bold", "#fff9c4"},
	Memory:       {"box", "filled,rounded", "#e0f7fa"},
	Movement:     {"box", "filled,rounded", "#e8f5e9"},
	Outgoing:     {"box", "filled,rounded", "#fce4ec"},
	Incoming:     {"box", "filled,rounded", "#e8eaf6"},
	Announcement: {"note", "filled", "#fce4ec"},
	HorizonMark:  {"ellipse", "filled", "#f5f5f5"},
	EpochMark:    {"octagon", "filled", "#e0e0e0"},
}

// A Stroke is how one edge looks.
type Stroke struct {
	color              string
	dashed, undirected bool
}

var (
	// Feeds leads from a push to an await-push on another node.
	Feeds = Stroke{color: "deeppink", dashed: true}
	// Announces joins a pilot and its send.
	Announces = Stroke{color: "gray40", dashed: true, undirected: true}
)

// reasonColors is indexed like reasonNames.
var reasonColors = [len(reasonNames)]string{"black", "green3", "black", "blue", "orange", "purple", "cyan3", "gray"}

// Strongest returns the stroke of an edge's first true reason, or that of [Anti] if it has none.
func Strongest(r Reasons) Stroke {
	if r.True() {
		r &^= Anti
	}
	return Sole(r & -r)
}

// Sole returns the stroke of an edge's only reason, or a black one if it has several.
func Sole(r Reasons) Stroke {
	if bits.OnesCount8(uint8(r)) != 1 {
		r = Data
	}
	return Stroke{color: reasonColors[bits.TrailingZeros8(uint8(r))]}
}

const font = "Helvetica"

// NewDrawing returns an empty digraph with a title.
func NewDrawing(title string) *Drawing {
	graph := dot.NewGraph(dot.Directed)
	graph.Attrs("labelloc", "t", "fontname", font, "fontsize", "18")
	if title != "" {
		graph.Attr("label", Label{Heading: title}.html())
	}
	return &Drawing{graph, map[string]dot.Node{}, map[string]*dot.Graph{}}
}

// inOrder names the n-th vertex or cluster. The library writes them sorted by name.
func inOrder(n int) string { return fmt.Sprintf("%012d", n) }

// Add adds a vertex, unless there is one with that id. The id is also the vertex's in an SVG.
func (d *Drawing) Add(id string, f Figure) {
	if _, ok := d.vertices[id]; ok {
		return
	}
	style := roleStyles[f.Role]
	vertex := d.cluster(f.Cluster).Node(inOrder(len(d.vertices)))
	vertex.Attrs("id", id, "shape", style.shape, "style", style.style, "fillcolor", style.fill, "fontname", font, "fontsize", "11")
	f.Label.apply(vertex.AttributesMap)
	d.vertices[id] = vertex
}

func (d *Drawing) cluster(label Label) *dot.Graph {
	if label.Heading == "" {
		return d.graph
	}
	cluster := d.clusters[label.Heading]
	if cluster == nil {
		cluster = d.graph.Subgraph(inOrder(len(d.clusters)), dot.ClusterOption{})
		cluster.Attrs("color", "gray60", "style", "rounded", "labeljust", "l", "labelloc", "t", "fontname", font, "fontsize", "11")
		label.apply(cluster.AttributesMap)
		d.clusters[label.Heading] = cluster
	}
	return cluster
}

func (l Label) apply(to dot.AttributesMap) {
	to.Attr("label", l.html())
	if l.Tooltip != "" {
		to.Attr("tooltip", tooltip(l.Tooltip))
	}
}

// Connect adds an edge if the drawing has both of its ends; in a window of a graph it may not.
func (d *Drawing) Connect(from, to string, s Stroke) {
	tail, hasTail := d.vertices[from]
	head, hasHead := d.vertices[to]
	if !hasTail || !hasHead {
		return
	}
	edge := d.graph.Edge(tail, head).Attr("color", s.color)
	if s.dashed {
		edge.Dashed()
	}
	if s.undirected {
		edge.Attr("dir", "none")
	}
}

// String returns the DOT text.
func (d *Drawing) String() string { return d.graph.String() }
