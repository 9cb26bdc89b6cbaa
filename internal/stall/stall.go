// Package stall makes one report for a job that has stopped making progress. A node that stalls tells
// node 0, which asks every node what it is doing, and follows the waits to where they end.
package stall

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
)

// An Activity is an instruction that has started and waits for no other on its node.
type Activity struct {
	// Text follows the node's name in a sentence: "waits for [0,4) of B0 from node 2, for fence T3".
	Text string
	Kind Kind
	// Peers are the nodes that it is known to wait for.
	Peers []ids.Node
}

// Kind says whether an activity can be the cause of a stall.
type Kind int

// The kinds, in the order in which a report lists them.
const (
	Waiting    Kind = iota // for other nodes
	Collective             // a collective task, which may be doing either
	Running
)

// A State is one node's answer to a survey.
type State struct {
	Node       ids.Node
	Activities []Activity
	// Stuck says that nothing has completed for at least half of the stall time.
	Stuck bool
	// Calls counts the calls that the program has made, and LastCall describes the last one.
	Calls    int
	LastCall string
}

// A note is the JSON that travels: up without a survey for a stall, down to start a survey, and up with a state.
type note struct {
	Survey int    `json:",omitempty"`
	State  *State `json:",omitempty"`
}

// patience is how long a survey waits for the nodes.
const patience = 2 * time.Second

// A Surveyor is one node's part in the reports. It is safe for concurrent use.
type Surveyor struct {
	ctx    context.Context
	port   tree.Port
	report func(text string)
	asked  chan struct{}

	mu     sync.Mutex
	survey int // the latest
	// On node 0.
	states   map[ids.Node]State // nil between surveys
	again    bool               // a node has stalled during the survey
	reported []string           // the causes in the last report
}

// New returns a surveyor that works until ctx ends. report gets lines that each start with a newline.
func New(ctx context.Context, port tree.Port, report func(text string)) *Surveyor {
	return &Surveyor{ctx: ctx, port: port, report: report, asked: make(chan struct{}, 1)}
}

// Asked has a value when the node is to call Answer.
func (s *Surveyor) Asked() <-chan struct{} { return s.asked }

// Stalled asks for a survey. If none comes, because node 0 is silent, this node reports its own state.
func (s *Surveyor) Stalled(own State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.survey
	if s.up(note{}); s.port.Node == 0 {
		return
	}
	s.after(2*patience, func() {
		if s.survey == before {
			own.Node = s.port.Node
			text, _ := describe([]State{own}, []ids.Node{0})
			s.report(text)
		}
	})
}

// Answer gives this node's state to the latest survey.
func (s *Surveyor) Answer(own State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own.Node = s.port.Node
	s.up(note{s.survey, &own})
}

// Hear takes a neighbour's note, without its topic.
func (s *Surveyor) Hear(from ids.Node, text []byte) error {
	var n note
	if err := json.Unmarshal(text, &n); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if from < s.port.Node {
		s.ask(n.Survey)
	} else {
		s.up(n)
	}
	return nil
}

func (s *Surveyor) after(delay time.Duration, f func()) {
	time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ctx.Err() == nil {
			f()
		}
	})
}

func encode(n note) []byte {
	text, _ := json.Marshal(n) // strings and numbers cannot fail
	return text
}

func (s *Surveyor) ask(survey int) {
	s.survey = survey
	s.port.Down(encode(note{Survey: survey}))
	select {
	case s.asked <- struct{}{}:
	default:
	}
}

func (s *Surveyor) up(n note) {
	switch {
	case s.port.Node != 0:
		s.port.Up(encode(n))
	case n.State == nil && s.states != nil:
		s.again = true
	case n.State == nil:
		s.start()
	case s.states != nil && n.Survey == s.survey:
		if s.states[n.State.Node] = *n.State; len(s.states) == s.port.Nodes {
			s.conclude()
		}
	}
}

func (s *Surveyor) start() {
	survey := s.survey + 1
	s.states, s.again = map[ids.Node]State{}, false
	s.ask(survey)
	s.after(patience, func() {
		if s.survey == survey && s.states != nil {
			s.conclude()
		}
	})
}

// conclude reports the survey, unless all of its causes were in the last report: nodes stall one after
// another as a blockage spreads.
func (s *Surveyor) conclude() {
	var silent []ids.Node
	for node := range ids.Node(s.port.Nodes) {
		if _, ok := s.states[node]; !ok {
			silent = append(silent, node)
		}
	}
	states := slices.SortedFunc(maps.Values(s.states), func(a, b State) int { return int(a.Node - b.Node) })
	s.states = nil
	text, causes := describe(states, silent)
	if slices.ContainsFunc(causes, func(cause string) bool { return !slices.Contains(s.reported, cause) }) {
		s.reported = causes
		s.report(text)
	}
	if s.again {
		s.start()
	}
}
