package testutil

import (
	"errors"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/scheduler"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil/internal/query"
)

// A CommandContext builds the task graph and the command graphs of all nodes.
type CommandContext struct {
	*TaskContext
	commands *query.Graph
}

// NewCommandContext returns a context whose graphs hold the init epoch.
func NewCommandContext(t T, layout Layout, opts ...Option) *CommandContext {
	t.Helper()
	c := &CommandContext{TaskContext: NewTaskContext(t, layout, opts...)}
	nodes := c.layout.allNodes()
	generators := make([]*cmdgraph.Generator, len(nodes))
	for _, node := range nodes {
		generators[node] = cmdgraph.New(c.layout.commandConfig(node, c.options.checks))
	}
	c.commands = query.NewGraph("Commands", &c.job, nodes, func(node cmdgraph.NodeID) []cmdgraph.Record { return generators[node].Records() })
	c.drawings = append(c.drawings, func() string {
		records := make([][]cmdgraph.Record, len(generators))
		for node, g := range generators {
			records[node] = g.Records()
		}
		return cmdgraph.DOT("Commands", records...)
	})
	c.lower = func(steps []taskgraph.Step) error {
		for _, step := range steps {
			errs := make([]error, len(generators))
			for node, g := range generators {
				_, errs[node] = g.Lower(step)
			}
			if err := errors.Join(errs...); err != nil {
				return err
			}
		}
		return nil
	}
	c.advance(nil)
	return c
}

// Commands returns all commands so far, in a query that spans all nodes.
func (c *CommandContext) Commands() Query[cmdgraph.Record] {
	return newQuery[cmdgraph.Record](c.t, c.commands.All(), nil)
}

// An InstrContext builds the task graph, and the command and instruction graphs of the layout's local
// node. It compiles each command at once, without look-ahead.
type InstrContext struct {
	*TaskContext
	scheduler                      *scheduler.Scheduler
	commands, instructions, pilots *query.Graph
}

// NewInstrContext returns a context whose graphs hold the init epoch.
func NewInstrContext(t T, layout Layout, opts ...Option) *InstrContext {
	t.Helper()
	return newInstrContext(NewTaskContext(t, layout, opts...), scheduler.None)
}

func newInstrContext(tasks *TaskContext, mode scheduler.Lookahead) *InstrContext {
	tasks.t.Helper()
	layout, checks := tasks.layout, tasks.options.checks
	config := scheduler.Config{Commands: layout.commandConfig(layout.Local, checks), Instructions: layout.instructionConfig(checks), Lookahead: mode}
	config.Instructions.TrimStaging = tasks.options.trimStaging
	s := scheduler.New(config)

	c, local := &InstrContext{TaskContext: tasks, scheduler: s}, []cmdgraph.NodeID{layout.Local}
	c.commands = query.NewGraph("Commands", &c.job, local, func(cmdgraph.NodeID) []cmdgraph.Record { return s.Commands.Records() })
	c.instructions = query.NewGraph("Instructions", &c.job, local, func(cmdgraph.NodeID) []instrgraph.Record { return s.Instructions.Records() })
	c.pilots = query.NewList("Pilots", &c.job, local, func(cmdgraph.NodeID) []instrgraph.Pilot { return s.Instructions.Pilots() })
	c.drawings = append(c.drawings,
		func() string { return cmdgraph.DOT("Commands", s.Commands.Records()) },
		func() string {
			return instrgraph.DOT("Instructions", s.Instructions.Records(), s.Instructions.Pilots())
		})
	c.lower = s.Submit
	c.advance(nil)
	return c
}

// Commands returns the local node's commands so far.
func (c *InstrContext) Commands() Query[cmdgraph.Record] {
	return newQuery[cmdgraph.Record](c.t, c.commands.All(), nil)
}

// Instructions returns the local node's instructions so far.
func (c *InstrContext) Instructions() Query[instrgraph.Record] {
	return newQuery[instrgraph.Record](c.t, c.instructions.All(), nil)
}

// Pilots returns the local node's outbound pilots so far.
func (c *InstrContext) Pilots() Query[instrgraph.Pilot] {
	return newQuery[instrgraph.Pilot](c.t, c.pilots.All(), nil)
}

// Memory returns the memory in which a device works.
func (c *InstrContext) Memory(device instrgraph.DeviceID) instrgraph.MemoryID {
	c.t.Helper()
	if device < 0 || int(device) >= c.layout.Devices {
		c.t.Fatalf("there is no device %v; a node has %d", device, c.layout.Devices)
	}
	return c.scheduler.Instructions.Memory(device)
}

// A SchedulerContext is an [InstrContext] with look-ahead, at first [runtime.LookaheadAuto]. Each
// submission has been processed when it returns: its commands exist, and the instructions that are not held.
type SchedulerContext struct{ *InstrContext }

// NewSchedulerContext returns a context whose graphs hold the init epoch.
func NewSchedulerContext(t T, layout Layout, opts ...Option) *SchedulerContext {
	t.Helper()
	return &SchedulerContext{newInstrContext(NewTaskContext(t, layout, opts...), scheduler.Auto)}
}

// SetLookahead compiles what is held, and changes the mode.
func (c *SchedulerContext) SetLookahead(mode runtime.Lookahead) {
	c.t.Helper()
	c.requireOpen()
	c.checkLowering(c.scheduler.SetLookahead(mode))
}

// Flush compiles what is held.
func (c *SchedulerContext) Flush() {
	c.t.Helper()
	c.requireOpen()
	c.checkLowering(c.scheduler.Flush())
}
