// Package dottest shows tests what Graphviz makes of a drawing.
package dottest

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"

	"github.com/celer/celer/internal/testenv"
)

// A Picture is a drawing as a reader sees it.
type Picture struct {
	Title    string
	Vertices map[string]Vertex // by id
	Edges    []Edge
}

// A Vertex is a shape with text in it.
type Vertex struct {
	Shape   string
	Lines   []string
	Tooltip string
	// Frame is the heading of the cluster that holds the vertex, if one does.
	Frame string
}

// An Edge is a line between two vertices.
type Edge struct {
	From, To   string
	Color      string
	Dashed     bool
	Undirected bool
}

// Render runs Graphviz, and fails the test on any complaint. Text is read from the SVG, where all of
// Graphviz's own unescaping has happened; structure is read from the JSON.
func Render(t testing.TB, source string) Picture {
	t.Helper()
	var svg struct {
		Graph svgGroup `xml:"g"`
	}
	if err := xml.Unmarshal(graphviz(t, "svg", source), &svg); err != nil {
		t.Fatalf("Graphviz made a broken SVG: %v\n%s", err, source)
	}
	groups := map[string]svgGroup{}
	for _, g := range svg.Graph.Groups {
		groups[g.Name] = g
	}
	structure := readStructure(t, graphviz(t, "dot_json", source))

	p := Picture{Title: strings.Join(svg.Graph.Text, ""), Vertices: map[string]Vertex{}}
	frames := map[int]string{}
	for i, o := range structure.Objects { // clusters come first
		lines, tooltip := groups[o.Name].content()
		for _, member := range o.Nodes {
			frames[member] = strings.Join(lines, "")
		}
		if o.Shape == "" {
			continue
		}
		if _, clash := p.Vertices[o.ID]; clash {
			t.Fatalf("two vertices have the id %q", o.ID)
		}
		p.Vertices[o.ID] = Vertex{o.Shape, lines, tooltip, frames[i]}
	}
	for _, e := range structure.Edges {
		p.Edges = append(p.Edges, Edge{structure.Objects[e.Tail].ID, structure.Objects[e.Head].ID, e.Color, e.Style == "dashed", e.Dir == "none"})
	}
	return p
}

// Between returns the edges from one vertex to another.
func (p Picture) Between(from, to string) (edges []Edge) {
	for _, e := range p.Edges {
		if e.From == from && e.To == to {
			edges = append(edges, e)
		}
	}
	return edges
}

type svgGroup struct {
	Name   string     `xml:"title"`
	Text   []string   `xml:"text"`
	Groups []svgGroup `xml:"g"`
	Link   struct {
		Tooltip string   `xml:"title,attr"`
		Text    []string `xml:"text"`
	} `xml:"a"`
}

// content undoes the no-break spaces with which Graphviz keeps runs of spaces.
func (g svgGroup) content() (lines []string, tooltip string) {
	text := g.Text
	if len(g.Groups) > 0 {
		text, tooltip = g.Groups[0].Link.Text, g.Groups[0].Link.Tooltip
	}
	for _, line := range text {
		lines = append(lines, strings.ReplaceAll(line, "\u00a0", " "))
	}
	return lines, tooltip
}

type structure struct {
	Objects []struct {
		Name, ID, Shape string
		Nodes           []int
	}
	Edges []struct {
		Tail, Head        int
		Color, Style, Dir string
	}
}

func readStructure(t testing.TB, text []byte) (s structure) {
	t.Helper()
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatalf("Graphviz made broken JSON: %v\n%s", err, text)
	}
	return s
}

func graphviz(t testing.TB, format, source string) []byte {
	t.Helper()
	path, err := exec.LookPath("dot")
	if err != nil {
		testenv.Missing(t, "Graphviz", err)
	}
	var complaints bytes.Buffer
	cmd := exec.Command(path, "-T"+format)
	cmd.Stdin, cmd.Stderr = strings.NewReader(source), &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("Graphviz complains (%v): %s\n%s", err, &complaints, source)
	}
	return out
}
