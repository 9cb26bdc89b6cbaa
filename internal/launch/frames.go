package launch

import (
	"syscall"
	"time"

	"github.com/celer/celer/internal/launch/link"
)

// The launcher reaches each other host through one ssh session. There it runs a copy of itself, the
// agent, which starts and watches that host's nodes as the launcher does its own. Being the same binary,
// the two need no versions.
//
// After the agent's greeting the launcher sends a brief and the program. Then both send frames, until the
// launcher ends its side: on that the agent kills what is left, sends the last output and removes its files.

const (
	// agentName is the name of the file as which the launcher is an agent.
	agentName = "celer-agent"
	// Greetings start a line, after whatever the login shell has printed.
	shellGreeting = "celer-shell-on"
	agentGreeting = "celer-agent-ready"
	// window is how many frames of output may be on their way, so that a slow reader slows the nodes
	// down without holding up the news of a failure.
	window = 16
)

// A brief tells an agent what to run.
type brief struct {
	Nodes       int // in the job
	First, Last int // ranks on this host
	OneHost     bool
	Bind        string
	Dir         string
	Environ     []string // added to the login's
	Program     string
	// Size is that of the program, which follows; or -1 if it is on the host's PATH.
	Size    int64
	Args    []string
	Silence time.Duration // after which the launcher is taken for gone
}

type frameKind int

const (
	// To the agent.
	frameStart     frameKind = iota + 1 // Data is node 0's address
	frameSignal                         // Signal is for Rank
	frameInput                          // Data is for node 0; none ends its input
	framePrinted                        // a frame of output has been passed on
	frameHeartbeat                      // the launcher is still there

	// Either way.
	frameMessage // Message is on Rank's link

	// To the launcher.
	frameReady   // Data is node 0's address, if it is on this host
	frameChoice  // Data says why it is that one; Code is the level of that news
	frameProblem // Data says why the job cannot run; Code is the exit status
	frameStdout
	frameStderr
	frameTaken // node 0 has been given the last input
	frameExit  // Rank has ended, by Signal or else with Code
)

type frame struct {
	Kind    frameKind
	Rank    int
	Code    int
	Signal  syscall.Signal
	Data    []byte
	Message link.Message
}
