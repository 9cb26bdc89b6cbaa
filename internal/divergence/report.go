package divergence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
)

// ErrDiverged is wrapped by the report, and its text starts the report's.
var ErrDiverged = errors.New("the nodes have diverged")

const (
	// patience is how long the report waits for nodes that have not got to the call.
	patience = 2 * time.Second
	// A report shows so many versions of a call, and so many facts of each. An answer holds sentFacts.
	listedVersions = 6
	listedFacts    = 6
	sentFacts      = 1000
	longestText    = 160
)

// An inquiry asks every node about the first call at which two are known to differ.
type inquiry struct {
	reported     bool // the parent knows of a difference
	reportedCall Count

	asked, answered bool
	askedCall       Count

	// On node 0.
	answers map[ids.Node]answer
	overdue bool
}

// An answer is one node's version of a call.
type answer struct {
	Node         ids.Node
	Digest       uint64
	Call, Before string
	Facts        []Fact
}

// differ acts on the news that two nodes differ at a call.
func (c *Checker) differ(at Count) {
	if c.reported && c.reportedCall <= at {
		return
	}
	if !c.reported && c.port.Node == 0 {
		time.AfterFunc(patience, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.overdue = true
			c.conclude()
		})
	}
	c.reported, c.reportedCall = true, at
	if c.port.Node != 0 {
		c.port.Up(appendCount([]byte{noteDiffer}, at))
		return
	}
	c.answers = map[ids.Node]answer{}
	c.ask(at)
}

func (c *Checker) ask(at Count) {
	c.port.Down(appendCount([]byte{noteAsk}, at))
	c.asked, c.answered, c.askedCall = true, false, at
	// A node's digests go ahead of its answer, so that node 0 hears first if it differs at an earlier call.
	c.pass(true)
	c.answer()
}

// answer describes the call that was asked about, once this node has made it.
func (c *Checker) answer() {
	if !c.asked || c.answered || c.own.heard <= c.askedCall {
		return
	}
	c.answered = true
	call, before := c.calls.Get(c.askedCall), c.calls.Get(c.askedCall-1)
	a := answer{Node: c.port.Node, Digest: call.digest, Call: cut(call.String()), Before: cut(before.String())}
	facts := call.listFacts()
	for _, fact := range facts[:min(len(facts), sentFacts)] {
		a.Facts = append(a.Facts, Fact{fact.Label, cut(fact.Value)})
	}
	if c.port.Node == 0 {
		c.collect(c.askedCall, a)
		return
	}
	text, _ := json.Marshal(a) // strings and numbers cannot fail
	c.port.Up(append(appendCount([]byte{noteAnswer}, c.askedCall), text...))
}

// cut shortens a long text, and keeps it apart from others that start alike.
func cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	return fmt.Sprintf("%s... (%s)", strings.ToValidUTF8(text[:longestText], ""), short(hash([]byte(text))))
}

func (c *Checker) collect(at Count, a answer) {
	if c.asked && at == c.askedCall {
		c.answers[a.Node] = a
		c.conclude()
	}
}

// A version is a call as some nodes made it.
type version struct {
	answer
	nodes []ids.Node
}

// conclude fails the job once all nodes have answered or, when that is overdue, two that differ.
func (c *Checker) conclude() {
	if c.ctx.Err() != nil || !c.overdue && len(c.answers) < c.port.Nodes {
		return
	}
	var (
		versions []*version
		late     []ids.Node
		byDigest = map[uint64]*version{}
	)
	for node := range ids.Node(c.port.Nodes) {
		a, ok := c.answers[node]
		if !ok {
			late = append(late, node)
			continue
		}
		if byDigest[a.Digest] == nil {
			byDigest[a.Digest] = &version{answer: a}
			versions = append(versions, byDigest[a.Digest])
		}
		byDigest[a.Digest].nodes = append(byDigest[a.Digest].nodes, node)
	}
	if len(versions) > 1 {
		c.fail(fmt.Errorf("%w; all must make the same calls, and this is the first that differs:%s", ErrDiverged, describe(versions, late)))
	}
}

func describe(versions []*version, late []ids.Node) string {
	slices.SortStableFunc(versions, func(a, b *version) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	var text strings.Builder
	listed := versions[:min(len(versions), listedVersions)]
	for _, v := range listed {
		fmt.Fprintf(&text, "\n  %s: %s", tree.Name(v.nodes), v.Call)
		for _, fact := range v.peculiar(listed) {
			fmt.Fprintf(&text, "\n    %s: %s", fact.Label, fact.Value)
		}
	}
	if more := len(versions) - len(listed); more > 0 {
		fmt.Fprintf(&text, "\n  and %d more versions", more)
	}
	if len(late) > 0 {
		fmt.Fprintf(&text, "\n  %s: not there yet", tree.Name(late))
	}
	if before := versions[0].Before; before != "" {
		fmt.Fprintf(&text, "\n  the call before it: %s", before)
	}
	return text.String()
}

// peculiar returns the facts that set a version apart from the others of its kind and name.
func (v *version) peculiar(all []*version) (facts []Fact) {
	for _, fact := range v.Facts {
		if len(facts) < listedFacts && slices.ContainsFunc(all, func(other *version) bool {
			return v.value(kindLabel) == other.value(kindLabel) && v.value(nameLabel) == other.value(nameLabel) && other.value(fact.Label) != fact.Value
		}) {
			facts = append(facts, fact)
		}
	}
	return facts
}

func (a *answer) value(label string) string {
	if i := slices.IndexFunc(a.Facts, func(f Fact) bool { return f.Label == label }); i >= 0 {
		return a.Facts[i].Value
	}
	return ""
}
