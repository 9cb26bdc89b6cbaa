package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/celer/celer/internal/config"
	"github.com/celer/celer/transport"
)

const (
	firstLook, lastLook = 5 * time.Millisecond, 500 * time.Millisecond
	// hintTime is how long a node waits for the invitation before it says so.
	hintTime = 15 * time.Second
	// abandonedAge is when an invitation, which lives only while its job assembles, is taken for litter.
	abandonedAge   = 24 * time.Hour
	maxInvitation  = 4096
	unsharedAdvice = "if the hosts do not share the home directory, " + generalForm
)

// An invitation is what node 0 leaves in the home directory for the others.
type invitation struct {
	Address string `json:"address,omitempty"` // unless the settings have it
	Secret  string `json:"secret"`            // fresh each time
}

// A rendezvous is the place of one launch's invitation.
type rendezvous struct {
	dir, path string
	config    transport.Config
}

func rendezvousOf(starter, job string) (*rendezvous, error) {
	home, err := os.UserHomeDir()
	dir := filepath.Join(home, ".celer", "jobs")
	return &rendezvous{dir: dir, path: filepath.Join(dir, fmt.Sprintf("%s-%.16x", starter, sha256.Sum256([]byte(job))))}, err
}

func cannotMeet(err error) error {
	return fmt.Errorf("the nodes cannot meet in the home directory: %w; %s", err, generalForm)
}

// meet joins a job whose key or address has to pass through the home directory.
func meet(ctx context.Context, starter config.Starter, job string, c transport.Config) (transport.Transport, error) {
	r, err := rendezvousOf(starter.Name, job)
	if err != nil {
		return nil, cannotMeet(err)
	}
	r.config = c
	if c.Node == 0 {
		return r.host(ctx, starter.OneHost)
	}
	return r.attend(ctx)
}

func (r *rendezvous) join(ctx context.Context, inv invitation) (transport.Transport, error) {
	c := r.config
	c.Key = jobKey(append([]byte(inv.Secret), c.Key...), filepath.Base(r.path))
	if len(c.Join) == 0 {
		c.Join = []string{inv.Address}
	}
	return transport.Join(ctx, c)
}

// host is node 0's part.
func (r *rendezvous) host(ctx context.Context, oneHost bool) (transport.Transport, error) {
	inv := invitation{Secret: rand.Text() + rand.Text()}
	if len(r.config.Join) == 0 {
		listener, choice, err := Listen(ctx, Hints{Bind: r.config.Bind, OneHost: oneHost})
		if err != nil {
			return nil, err
		}
		r.config.Logger.Log(ctx, choice.Level(), choice.String())
		r.config.Listener, r.config.Bind, inv.Address = listener, "", listener.Addr().String()
	}
	if err := r.publish(inv); err != nil {
		if r.config.Listener != nil {
			_ = r.config.Listener.Close()
		}
		return nil, cannotMeet(err)
	}
	defer os.Remove(r.path)
	start := time.Now()
	t, err := r.join(ctx, inv)
	if err != nil && !oneHost && time.Since(start) >= r.config.JoinTimeout {
		err = fmt.Errorf("%w; %s", err, unsharedAdvice)
	}
	return t, err
}

func (r *rendezvous) publish(inv invitation) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	if err := r.refresh(); err != nil {
		return err
	}
	entries, _ := os.ReadDir(r.dir) // tidying is a courtesy
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > max(abandonedAge, r.config.JoinTimeout) {
			_ = os.Remove(filepath.Join(r.dir, entry.Name()))
		}
	}
	content, _ := json.Marshal(inv) // strings always encode
	return renameio.WriteFile(r.path, content, 0o600, renameio.WithTempDir(r.dir), renameio.WithStaticPermissions(0o600))
}

// refresh checks that the directory is private. Opening it also makes an NFS client ask the server
// whether it has changed, instead of remembering for up to a minute that a file was missing.
func (r *rendezvous) refresh() error {
	dir, err := os.Open(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		for _, parent := range []string{filepath.Dir(filepath.Dir(r.dir)), filepath.Dir(r.dir)} {
			if dir, err := os.Open(parent); err == nil {
				_ = dir.Close()
			}
		}
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err == nil && info.Mode()&0o077 != 0 {
		return fmt.Errorf("%s %w (chmod 700 it)", r.dir, errNotPrivate)
	}
	return err
}

var errNotPrivate = errors.New("is open to other users")

func (r *rendezvous) read() (inv invitation, err error) {
	if err := r.refresh(); err != nil {
		return inv, err
	}
	file, err := os.Open(r.path)
	if err != nil {
		return inv, err
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, maxInvitation)).Decode(&inv) != nil || inv.Secret == "" {
		return inv, fmt.Errorf("%s is damaged", r.path) // the decoder might quote the secret
	}
	return inv, nil
}

// await returns an invitation other than old. When ctx ends first, it says what was in the way.
func (r *rendezvous) await(ctx context.Context, old invitation) (invitation, error) {
	for pause := firstLook; ; pause = min(pause+pause/2, lastLook) {
		inv, err := r.read()
		if err == nil && inv != old || errors.Is(err, errNotPrivate) {
			return inv, err
		}
		select {
		case <-ctx.Done():
			return old, err
		case <-time.After(pause):
		}
	}
}

// attend is the part of every other node. An invitation may be left from a node 0 that was killed, so
// the node keeps watching it while it tries to join, and starts again if it is replaced.
func (r *rendezvous) attend(ctx context.Context) (transport.Transport, error) {
	inv, err := r.awaitFirst(ctx)
	if err != nil {
		return nil, err
	}
	for {
		attempt, cancel := context.WithCancel(ctx)
		replacement := make(chan invitation, 1)
		go func(old invitation) {
			next, err := r.await(attempt, old)
			if err != nil {
				next = old
			} else if next != old {
				cancel()
			}
			replacement <- next
		}(inv)
		t, err := r.join(attempt, inv)
		cancel()
		next := <-replacement
		if err == nil || next == inv || ctx.Err() != nil {
			return t, err
		}
		inv = next
	}
}

func (r *rendezvous) awaitFirst(ctx context.Context) (invitation, error) {
	patience, cancel := context.WithTimeout(ctx, r.config.JoinTimeout)
	defer cancel()
	hint := time.AfterFunc(hintTime, func() { r.config.Logger.Warn("still waiting for node 0 to write " + r.path + "; " + unsharedAdvice) })
	defer hint.Stop()
	inv, err := r.await(patience, invitation{})
	switch {
	case ctx.Err() != nil:
		return inv, context.Cause(ctx)
	case errors.Is(err, errNotPrivate):
		return inv, cannotMeet(err)
	case err != nil:
		return inv, fmt.Errorf("no word from node 0 within %v: %w; %s", r.config.JoinTimeout, err, unsharedAdvice)
	}
	return inv, nil
}
