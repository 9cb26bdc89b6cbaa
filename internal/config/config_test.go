package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/celer/celer/internal/scheduler"
)

func load(t *testing.T, environ ...string) Settings {
	t.Helper()
	s, warnings, err := Load(environ, nil)
	if err != nil || warnings != nil {
		t.Fatalf("%q: got %v and %q", environ, err, warnings)
	}
	return s
}

func keyFileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "Key")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "CELER_KEY_FILE=" + path
}

func TestValuesAreReadAsPeopleTypeThem(t *testing.T) {
	for entry, change := range map[string]func(*Settings){
		"CELER_DEVICES= OpenCL:2\r":       func(s *Settings) { s.Devices = "opencl:2" },
		"CELER_LOG_LEVEL=Debug ":          func(s *Settings) { s.LogLevel = slog.LevelDebug },
		"CELER_LOG_LEVEL=WARNING":         func(*Settings) {},
		"CELER_LOG_LEVEL=0":               func(s *Settings) { s.LogLevel = LevelOff },
		"celer_horizon_step=65536":        func(s *Settings) { s.HorizonStep = 65536 },
		"CELER_HORIZON_MAX_PARALLELISM=1": func(s *Settings) { s.HorizonMaxParallelism = 1 },
		"CELER_HORIZON_STEP= ":            func(*Settings) {},
		"CELER_LOOKAHEAD=Infinite":        func(s *Settings) { s.Lookahead = scheduler.Infinite },
		"CELER_LOOKAHEAD=off":             func(s *Settings) { s.Lookahead = scheduler.None },
		"CELER_GRAPH_DIR=My Graphs/a=b":   func(s *Settings) { s.GraphDir = "My Graphs/a=b" },
		"CELER_CHECK=YES":                 func(s *Settings) { s.Check = true },
		"CELER_OPTIMIZE=False":            func(s *Settings) { s.Optimize = false },
		"CELER_STALL_TIME=1.5":            func(s *Settings) { s.StallTime = 1500 * time.Millisecond },
		"CELER_LIVENESS_TIMEOUT=1m 30 S":  func(s *Settings) { s.Liveness = 90 * time.Second },
		"CELER_JOIN_TIMEOUT=250 ms":       func(s *Settings) { s.JoinTimeout = 250 * time.Millisecond },
		"CELER_JOIN=a:1, [::1]:2":         func(s *Settings) { s.Join = []string{"a:1", "[::1]:2"} },
		"CELERY_BROKER=other":             func(*Settings) {},
	} {
		want := defaults()
		if change(&want); !reflect.DeepEqual(load(t, entry), want) {
			t.Errorf("%q: got %+v, want %+v", entry, load(t, entry), want)
		}
	}
}

func TestEveryProblemIsListedOnOneLine(t *testing.T) {
	bad := []string{
		"CELER_DEVICES=quantum", "CELER_LOG_LEVEL=loud\nly", "CELER_HORIZON_STEP=0", "CELER_HORIZON_MAX_PARALLELISM=65537",
		"CELER_LOOKAHEAD=on", "CELER_CHECK=maybe", "CELER_STALL_TIME=-1", "CELER_LIVENESS_TIMEOUT=1 5",
		"CELER_JOIN_TIMEOUT=NaN", "CELER_SIZE=0", "CELER_JOIN=host", "CELER_KEY_FILE=/no/such/file",
	}
	_, _, err := Load(bad, nil)
	for _, entry := range bad {
		if name, _, _ := strings.Cut(entry, "="); err == nil || !strings.Contains(err.Error(), name+`="`) || strings.Contains(err.Error(), "\n") {
			t.Errorf("no one-line complaint about %s in %v", name, err)
		}
	}
}

func TestAnIncompleteIdentityIsRefused(t *testing.T) {
	for environ, want := range map[string]string{
		"CELER_RANK=0":                          "CELER_SIZE must be too",
		"CELER_SIZE=2":                          "CELER_RANK must be set",
		"CELER_RANK=2 CELER_SIZE=2":             "must be below",
		"CELER_RANK=0 CELER_SIZE=2":             "needs CELER_JOIN",
		"CELER_RANK=1 CELER_SIZE=2":             "needs CELER_KEY_FILE",
		"CELER_LOCAL_RANK=0 CELER_LOCAL_SIZE=2": "only 1 in all",
	} {
		if _, _, err := Load(strings.Fields(environ), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", environ, err, want)
		}
	}
}

func TestOverridesWinEvenOverBadValues(t *testing.T) {
	s, _, err := Load([]string{"CELER_HORIZON_STEP=bad", "CELER_CHECK=on"}, map[string]string{EnvHorizonStep: "9", EnvCheck: ""})
	if err != nil || s.HorizonStep != 9 || s.Check {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestUnknownNamesGetTheNearestKnownOneButNotTheirValue(t *testing.T) {
	_, warnings, err := Load([]string{"CELER_LOGLEVEL=debug", "CELER_DEVICE=cpu"}, nil)
	want := []string{
		"CELER_DEVICE is not a setting and is ignored; the nearest is CELER_DEVICES",
		"CELER_LOGLEVEL is not a setting and is ignored; the nearest is CELER_LOG_LEVEL",
	}
	if err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestTheKeyIsTheSameHoweverItsFileWasSavedAndIsNeverShown(t *testing.T) {
	const key = "0123456789abcdef"
	for _, content := range []string{key, key + "\n", "\ufeff" + key + " \r\n\r\n"} {
		s := load(t, "CELER_RANK=1", "CELER_SIZE=2", "CELER_JOIN=a:1", keyFileWith(t, content))
		encoded, err := json.Marshal(s.Key)
		shown := fmt.Sprintf("%v %s %x %#v %s", s.Key, s.Key, s.Key, s.Key, encoded)
		if string(s.Key) != key || err != nil || shown != `[secret] [secret] [secret] [secret] "[secret]"` {
			t.Errorf("%q: got %q, shown as %s", content, []byte(s.Key), shown)
		}
	}
	for _, content := range []string{"short\n", strings.Repeat("k", maxKeyFileSize+1)} {
		if _, _, err := Load([]string{keyFileWith(t, content)}, nil); err == nil || strings.Contains(err.Error(), content) {
			t.Errorf("a key of %d bytes: got %v", len(content), err)
		}
	}
}

func TestOnlyItsOwnerTakesAPlaceInTheLaunchersJob(t *testing.T) {
	for owner, wantSize := range map[int]int{0: 2, os.Getpid(): 2, os.Getppid(): 1} {
		launcher := Launcher{LinkFD: 3, Owner: owner}
		s := load(t, "CELER_RANK=1", "CELER_SIZE=2", "CELER_JOIN=a:1", "CELER_CHECK=on", EnvLauncher+"="+launcher.String())
		if s.Size != wantSize || (s.Launcher == launcher) != (wantSize == 2) || !s.Check {
			t.Errorf("owner %d: got %+v", owner, s)
		}
	}
}

func TestLogRecordsAreOneLineWithTheNode(t *testing.T) {
	var out bytes.Buffer
	logger := NewLogger(&out, slog.LevelWarn, 2)
	logger.Info("hidden")
	logger.With("task", "a b").WithGroup("peer").Warn("two\nlines", "id", 3, "key", Secret("hush"))
	NewLogger(&out, LevelOff, 2).Error("hidden")
	if want := `celer N2 warn: two\nlines task="a b" peer.id=3 peer.key=[secret]` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
