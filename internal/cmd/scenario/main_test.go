package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPrintsTheResultOfAFileAsJSON(t *testing.T) {
	var stdout, stderr strings.Builder
	if status := run([]string{"../../scenario/testdata/offset_interior_3n2d.json"}, nil, &stdout, &stderr); status != 0 {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	var result struct {
		Tasks        []struct{ Name string }
		Instructions map[string]map[string][]int
	}
	if err := json.Unmarshal([]byte(stdout.String()), &result); err != nil {
		t.Fatal(err)
	}
	if len(result.Tasks) != 4 || len(result.Instructions["none"]["alloc"]) != 3 {
		t.Errorf("got %+v, want 4 tasks on 3 nodes", result)
	}
}

func TestSaysWhatIsWrongOnStandardError(t *testing.T) {
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{nil, 2, "usage: scenario FILE.json"},
		{[]string{"--verbose"}, 2, "usage: scenario FILE.json"},
		{[]string{"absent.json"}, 1, "scenario: open absent.json: no such file"},
		{[]string{"-"}, 1, "scenario: -: tasks is missing\n"},
	} {
		var stdout, stderr strings.Builder
		status := run(c.args, strings.NewReader("{}"), &stdout, &stderr)
		if status != c.status || stdout.Len() > 0 || !strings.HasPrefix(stderr.String(), c.message) {
			t.Errorf("%q: got status %d, output %q and error %q; want %d and %q", c.args, status, &stdout, &stderr, c.status, c.message)
		}
	}
}
