package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/celer/celer/runtime"
)

type flags struct {
	in, out, png string
	size, steps  int
	split        runtime.Hint

	checkpoint      string
	checkpointEvery int
}

const defaultInterval = 1000

// parseFlags returns nil if there is nothing to run.
func parseFlags(q *runtime.Queue) (*flags, error) {
	var f flags
	set := flag.NewFlagSet("wave", flag.ContinueOnError)
	set.StringVar(&f.in, "in", "", "start from the 2-D field in this .npy `file`, not from a pulse")
	set.IntVar(&f.size, "size", 512, "side of the grid, without --in")
	set.IntVar(&f.steps, "steps", 1000, "number of steps")
	set.StringVar(&f.out, "out", "", "save the last field to this .npy `file`")
	set.StringVar(&f.png, "png", "", "draw the last field to this `file`")
	set.StringVar(&f.checkpoint, "checkpoint", "", "keep checkpoints in this `directory`, and resume from the newest")
	set.IntVar(&f.checkpointEvery, "checkpoint-every", defaultInterval, "`steps` between checkpoints")
	split := set.String("split", "1d", "split the grid into slabs (1d) or tiles (2d)")
	set.SetOutput(io.Discard)

	switch err := set.Parse(os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		if q.Node() == 0 {
			set.SetOutput(os.Stdout)
			set.Usage()
		}
		return nil, nil
	case err != nil:
		return nil, err
	case set.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; see --help", set.Arg(0))
	case f.size < 1:
		return nil, fmt.Errorf("--size must be at least 1, not %d", f.size)
	case f.steps < 0:
		return nil, fmt.Errorf("--steps must be at least 0, not %d", f.steps)
	case f.checkpointEvery < 1:
		return nil, fmt.Errorf("--checkpoint-every must be at least 1, not %d", f.checkpointEvery)
	case f.checkpointEvery != defaultInterval && f.checkpoint == "":
		return nil, errors.New("--checkpoint-every needs --checkpoint")
	case f.out != "" && f.png != "" && filepath.Clean(f.out) == filepath.Clean(f.png):
		return nil, fmt.Errorf("--out and --png both name %s", f.out)
	case *split == "2d":
		f.split = runtime.Split2D()
	case *split != "1d":
		return nil, fmt.Errorf("--split must be 1d or 2d, not %q", *split)
	}
	for _, path := range []string{f.out, f.png} {
		if path != "" && q.Node() == 0 {
			if err := checkWritable(path); err != nil {
				return nil, fmt.Errorf("writing %s: %w", path, err)
			}
		}
	}
	return &f, nil
}

// checkWritable finds a mistyped output before the steps are run, and not after them.
func checkWritable(path string) error {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".wave")
	if err != nil {
		return errors.Unwrap(err) // without the probe's name
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// A progress is a bar that node 0 draws if it has a terminal.
type progress struct {
	queue *runtime.Queue
	bar   *progressbar.ProgressBar
	every int // steps
}

func newProgress(q *runtime.Queue, steps int) *progress {
	return &progress{q, progressbar.NewOptions(max(steps, 1),
		progressbar.OptionSetVisibility(q.Node() == 0 && term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
	), max(steps/100, 16)}
}

// submitted moves the bar through a task, because the program is up to a hundred steps ahead of the devices.
func (p *progress) submitted(steps int) {
	if steps%p.every == 0 {
		p.queue.Submit(runtime.MasterTask{Name: "progress", Go: func(*runtime.Chunk) error {
			_ = p.bar.Add(p.every) // a broken terminal is no reason to stop
			return nil
		}})
	}
}

func (p *progress) clear() { _ = p.bar.Finish() }
