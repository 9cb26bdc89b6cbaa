package engine

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/atomicfile"
	"github.com/celer/celer/taskgraph"
)

// publishGraphs hands the recorded graphs to whoever asked for them.
func (e *Engine) publishGraphs() error {
	if e.scheduler == nil {
		return nil
	}
	g := Graphs{e.tasks.Records(), e.scheduler.Commands.Records(), e.scheduler.Instructions.Records(), e.scheduler.Instructions.Pilots()}
	if e.config.Graphs != nil {
		e.config.Graphs(g)
	}
	if e.settings.GraphDir == "" {
		return nil
	}
	write := func(name, dot string) error {
		return atomicfile.Write(filepath.Join(e.settings.GraphDir, name+".dot"), func(w io.Writer) error {
			_, err := io.WriteString(w, dot)
			return err
		})
	}
	errs := []error{
		write(fmt.Sprintf("commands-%d", e.node), cmdgraph.DOT("Commands of "+e.node.String(), g.Commands)),
		write(fmt.Sprintf("instructions-%d", e.node), instrgraph.DOT("Instructions of "+e.node.String(), g.Instructions, g.Pilots)),
	}
	if e.node == 0 {
		errs = append(errs, write("tasks", taskgraph.DOT("Tasks", g.Tasks)))
	}
	return errors.Join(errs...)
}
