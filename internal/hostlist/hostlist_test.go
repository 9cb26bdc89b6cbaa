package hostlist

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func show(hosts []Host) string {
	var words []string
	for _, h := range hosts {
		words = append(words, fmt.Sprintf("%v*%d", h, h.Slots))
	}
	return strings.Join(words, " ")
}

var readable = map[string]string{
	"a\nb": "a*1 b*1",
	"a:2\nb slots=3\nc\tSlots = 4 max_slots=8": "a*2 b*3 c*4",
	"a max-slots=2\nb cpu=2\nc:2 slots=2":      "a*2 b*2 c*2",
	"a\nb\nA\na:2":                             "a*4 b*1",
	"# caf\xe9\n\n  a  # first\n\u00a0b\u00a0": "a*1 b*1",
	"\ufeffa\r\n\ufeffb:2\r\n\r\n":             "a*1 b*2",
	"a\rb\r":                                   "a*1 b*1",
	"\xff\xfea\x00:\x002\x00\r\x00\n\x00":      "a*2",
	"\xfe\xff\x00a\x00\n\x00b":                 "a*1 b*1",
	"me@a:2, me@corp.example@b slots=22,":      "me@a*2 me@corp.example@b*22",
	"n[08-10, 3]:2":                            "n08*2 n09*2 n10*2 n3*2",
	"r[1-2]n[9-10].lan,x":                      "r1n9.lan*1 r1n10.lan*1 r2n9.lan*1 r2n10.lan*1 x*1",
	"10.0.0.[1-2]":                             "10.0.0.1*1 10.0.0.2*1",
	"::1\n[fd00::1]:2\nme@[fd00::1:2]":         "::1*1 fd00::1*2 me@fd00::1:2*1",
	"fd00::1:2 slots=3\nfe80::1%eth0":          "fd00::1:2*3 fe80::1%eth0*1",
}

var unreadable = map[string]string{
	"# nobody\n":            "names no host",
	"a\r\nb 2":              `line 2, "b 2": 2 may be a count or a port; for a count, write b slots=2`,
	"10.0.0.1 a":            "second host or a remark",
	"a,2":                   "is a number",
	"a:22":                  "count or a port",
	"a:2222":                "count or a port",
	"a:2 slots=3":           "two counts",
	"a slots=2 slots=3":     "two counts",
	"a slots=3 max_slots=2": "above max_slots",
	"a slots=0":             "from 1 to 4096",
	"a:":                    "from 1 to 4096",
	"a port=2":              "is not known",
	"fd00::1:2":             "write [fd00::1:2] or [fd00::1]:2",
	"-oBatchMode=no":        "not a host name",
	"-l@a":                  "not a user name",
	"me@-v":                 "not a host name",
	"a;b":                   "not a host name",
	"fe80::1%$x":            "whole number",
	"n[4-1]":                "backwards",
	"n[1-04]":               "padded differently",
	"n[1-4":                 "not closed",
	"n[a-c]":                "not a number",
	"caf\xe9":               "not UTF-8",
	"a\x00\n\x00":           "UTF-16",
	"n[0-4000000000]":       "limit of 65536 names",
	"n[1-999][1-999]":       "limit of 65536 names",
	"a slots=4096\na":       "limit of 4096 slots",
}

func TestHostFilesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range readable {
		if list, err := Read(strings.NewReader(text)); err != nil || show(list.Hosts) != want {
			t.Errorf("%q: got %s, %v, want %s", text, show(list.Hosts), err, want)
		}
	}
}

func TestWhatIsAmbiguousOrWrongIsNamed(t *testing.T) {
	for text, want := range unreadable {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, "#\n"), nil }

func TestLimitsAreExact(t *testing.T) {
	if _, err := Read(endless{}); err == nil || !strings.Contains(err.Error(), "limit of 1048576 bytes") {
		t.Errorf("got %v", err)
	}
	for text, want := range map[string]int{
		"n[1-65536]": MaxNames, "n[1-65536],::1": 0, "n[1-256]-[1-256]": MaxNames,
		strings.Repeat("n", 252) + "[9]": 1, strings.Repeat("n", 252) + "[9-10]": 0,
	} {
		if list, err := Parse(text); len(list.Hosts) != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %d hosts and %v", text, len(list.Hosts), err)
		}
	}
}

func TestProcessesFillSlotsOrAreSpreadEvenly(t *testing.T) {
	for _, c := range []struct {
		hosts string
		n     int
		want  string
	}{
		{"a:2,b:3,c", 3, "a*2 b*1"}, {"a:2,b:3", 5, "a*2 b*3"}, {"a:2,b", 4, ""}, {"a,a", 3, ""},
		{"a,b,c", 2, "a*1 b*1"}, {"a\nb\nc", 7, "a*3 b*2 c*2"}, {"a", MaxSlots + 1, ""},
	} {
		list, _ := Parse(c.hosts)
		if hosts, err := list.Place(c.n); show(hosts) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%d on %s: got %s, %v", c.n, c.hosts, show(hosts), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, samples := range []map[string]string{readable, unreadable} {
		for text := range samples {
			f.Add(text)
		}
	}
	harmless := regexp.MustCompile(`^(\w[\w.@-]*@)?[\w:][\w.:%-]*$`)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := Read(strings.NewReader(text))
		if err != nil {
			if len(err.Error()) > 2000 || strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error is not one short line: %v", err)
			}
			return
		}
		if len(list.Hosts) == 0 || len(list.Hosts) > MaxNames {
			t.Fatalf("got %d hosts", len(list.Hosts))
		}
		var clean strings.Builder
		sample := list.Hosts[max(len(list.Hosts)-100, 0):]
		for _, h := range sample {
			if !harmless.MatchString(h.String()) || len(h.Name) > maxName || h.Slots < 1 || h.Slots > MaxSlots {
				t.Fatalf("got %+v", h)
			}
			fmt.Fprintf(&clean, "%v slots=%d\n", h, h.Slots)
		}
		if again, err := Read(strings.NewReader(clean.String())); err != nil || !reflect.DeepEqual(again.Hosts, sample) {
			t.Fatalf("%q read back as %v, %v", &clean, again, err)
		}
	})
}
