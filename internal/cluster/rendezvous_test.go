package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/celer/celer/internal/config"
	"github.com/celer/celer/transport"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newHome returns the directory in which nodes will meet.
func newHome(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv(config.EnvClaim, "") // for its restoration
	return filepath.Join(os.Getenv("HOME"), ".celer", "jobs")
}

// play runs one of two nodes in the background, from joining to leaving.
func play(t *testing.T, rank int, launch string, changes ...func(*config.Settings, *transport.Config)) <-chan error {
	s := config.Settings{Rank: rank, Size: 2, Starter: config.Starter{Name: "srun", Launch: launch, OneHost: true}}
	c := transport.Config{Node: transport.NodeID(rank), Nodes: 2, JoinTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler)}
	for _, change := range changes {
		change(&s, &c)
	}
	result := make(chan error, 1)
	go func() {
		node, err := Join(t.Context(), &s, c)
		if err == nil {
			var names [][]byte
			if names, err = node.Group(0).AllGather(t.Context(), []byte(launch)); err == nil && string(names[0]) != string(names[1]) {
				node.Abort(fmt.Errorf("jobs were mixed: %q", names))
			}
			err = node.Close(t.Context())
		}
		result <- err
	}()
	return result
}

func succeed(t *testing.T, nodes ...<-chan error) {
	t.Helper()
	for _, node := range nodes {
		if err := <-node; err != nil {
			t.Error(err)
		}
	}
}

func failsWith(t *testing.T, node <-chan error, want string) {
	t.Helper()
	if err := <-node; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestJobsThatShareAHomeKeepApartAndTidyUp(t *testing.T) {
	dir := newHome(t)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, age := range map[string]time.Duration{"litter": 2 * abandonedAge, "recent": time.Hour} {
		_ = must(os.Create(filepath.Join(dir, name))).Close()
		must(0, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	succeed(t, play(t, 1, "a"), play(t, 1, "b"), play(t, 0, "b"), play(t, 0, "a"))
	if left := must(os.ReadDir(dir)); len(left) != 1 || left[0].Name() != "recent" {
		t.Errorf("got %v", left)
	}
}

func TestAStaleInvitationIsGivenUpForTheNewOne(t *testing.T) {
	newHome(t)
	stale := must(net.Listen("tcp", "127.0.0.1:0"))
	defer stale.Close()
	r := must(rendezvousOf("srun", jobName(&config.Settings{Starter: config.Starter{Name: "srun"}}, "a")))
	must(0, r.publish(invitation{Address: stale.Addr().String(), Secret: "of a node that was killed"}))
	if mode := must(os.Stat(r.path)).Mode(); mode != 0o600 {
		t.Errorf("the secret's file has mode %v", mode)
	}
	early := play(t, 1, "a")
	defer must(stale.Accept()).Close() // it has been misled, and gets no answer
	succeed(t, play(t, 0, "a"), early)
}

func TestADirectoryThatOthersCanEnterIsRefused(t *testing.T) {
	dir := newHome(t)
	must(0, os.MkdirAll(dir, 0o700))
	must(0, os.Chmod(dir, 0o770))
	failsWith(t, play(t, 0, "a"), "is open to other users")
	failsWith(t, play(t, 1, "a"), "is open to other users")
}

func TestWithoutASharedHomeTheErrorSaysWhatToSet(t *testing.T) {
	newHome(t)
	hasty := func(s *config.Settings, c *transport.Config) { c.JoinTimeout = 50 * time.Millisecond }
	failsWith(t, play(t, 1, "a", hasty), generalForm)
	t.Setenv("HOME", "")
	failsWith(t, play(t, 0, "a"), generalForm)
}

func TestJobsWithOneKeyFileRefuseEachOthersNodes(t *testing.T) {
	newHome(t)
	t.Setenv("HOME", "") // it is not needed
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	stated := func(s *config.Settings, c *transport.Config) {
		if s.Key, s.Join = config.Secret("one secret for all jobs"), []string{listener.Addr().String()}; s.Rank == 0 {
			c.Listener = listener
		}
	}
	root := play(t, 0, "a", stated)
	failsWith(t, play(t, 1, "b", stated), "key")
	succeed(t, play(t, 1, "a", stated), root)
}

func TestAWaitingNodeStopsWithItsContext(t *testing.T) {
	newHome(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(os.ErrClosed)
	s := config.Settings{Rank: 1, Size: 2, Starter: config.Starter{Name: "srun", Launch: "a"}}
	if _, err := Join(ctx, &s, transport.Config{Node: 1, Nodes: 2, JoinTimeout: time.Hour}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
