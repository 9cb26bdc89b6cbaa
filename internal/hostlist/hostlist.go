// Package hostlist reads lists of hosts, in the forms that Open MPI, MPICH and Slurm have taught people.
package hostlist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of a list.
const (
	MaxBytes = 1 << 20
	MaxNames = 1 << 16 // after expansion, repeats included
	MaxSlots = 4096    // of one host
)

// A Host is a machine, and the number of processes that it takes. Neither User nor Name starts with
// a dash, or holds anything that a shell would interpret.
type Host struct {
	User  string // "" leaves the choice to ssh
	Name  string // or an IP address
	Slots int
}

func (h Host) String() string {
	if h.User == "" {
		return h.Name
	}
	return h.User + "@" + h.Name
}

// A List holds each host once, in the order of first mention. The slots of repeats add up.
type List struct {
	Hosts []Host
	// Counted says that some host was given a number of slots, or was repeated.
	Counted bool
}

// Parse reads hosts with commas between them.
func Parse(text string) (List, error) {
	if len(text) > MaxBytes {
		return List{}, errTooLarge
	}
	if strings.ContainsAny(strings.TrimSpace(text), "\r\n") { // as from "$(cat hosts)"
		return Read(strings.NewReader(text))
	}
	var b builder
	if err := b.addLine(text); err != nil {
		return List{}, err
	}
	return b.finish()
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d bytes", MaxBytes)

// Read reads a host file. An error names the line at fault.
func Read(r io.Reader) (List, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return List{}, err
	} else if len(content) > MaxBytes {
		return List{}, errTooLarge
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return List{}, errors.New("it is binary, or UTF-16 without a byte-order mark; save it as UTF-8")
	}
	var b builder
	// Files that were joined have byte-order marks inside.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(content))
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := b.addLine(line); err != nil {
			return List{}, fmt.Errorf("line %d, %.80q: %w", i+1, strings.TrimSpace(line), err)
		}
	}
	return b.finish()
}

// Place returns the hosts that get some of n processes, with that number as their slots. Slots fill in
// order. If there are too few and the list has no counts, the processes are spread evenly.
func (l List) Place(n int) ([]Host, error) {
	hosts, total := slices.Clone(l.Hosts), l.Slots()
	switch {
	case n > total && l.Counted:
		return nil, fmt.Errorf("the hosts have %d slots in all", total)
	case n > MaxSlots*len(hosts):
		return nil, fmt.Errorf("a host takes at most %d", MaxSlots)
	}
	left := n
	for i := range hosts {
		if n > total {
			hosts[i].Slots = (left-1)/(len(hosts)-i) + 1
		}
		if hosts[i].Slots >= left {
			hosts[i].Slots = left
			return hosts[:i+1], nil
		}
		left -= hosts[i].Slots
	}
	return hosts, nil
}

// Slots returns the slots of all hosts together.
func (l List) Slots() (total int) {
	for _, h := range l.Hosts {
		total += h.Slots
	}
	return total
}

type builder struct {
	List
	index map[Host]int // into Hosts, by user and lower-case name
	names int
}

func (b *builder) finish() (List, error) {
	if len(b.Hosts) == 0 {
		return List{}, errors.New("it names no host")
	}
	return b.List, nil
}

var spacedPunctuation = regexp.MustCompile(` ?([,=]) ?`)

func (b *builder) addLine(line string) error {
	if !utf8.ValidString(line) {
		return errors.New("it is not UTF-8")
	}
	line = spacedPunctuation.ReplaceAllString(strings.Join(strings.Fields(line), " "), "$1")
	for entry := range entries(line) {
		if err := b.addEntry(strings.Fields(entry)); err != nil {
			return err
		}
	}
	return nil
}

// entries yields what lies between the commas outside brackets.
func entries(line string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		start, bracketed := 0, false
		for i, c := range line {
			switch {
			case c == '[' || c == ']':
				bracketed = c == '['
			case c == ',' && !bracketed:
				if !yield(line[start:i]) {
					return
				}
				start = i + 1
			}
		}
		yield(line[start:])
	}
}

func (b *builder) addEntry(words []string) error {
	if len(words) == 0 {
		return nil
	}
	slots, err := statedSlots(words[0], words[1:])
	if err != nil {
		return err
	}
	d, err := parseDestination(words[0], slots > 0)
	switch {
	case err != nil:
		return err
	case slots > 0 && d.slots > 0 && slots != d.slots:
		return fmt.Errorf("it gives two counts, %d and %d; a port belongs in ~/.ssh/config", d.slots, slots)
	}
	slots = max(slots, d.slots)
	names, err := d.expand(MaxNames - b.names)
	if err != nil {
		return err
	}
	b.names += len(names)
	b.Counted = b.Counted || slots > 0
	for _, name := range names {
		if err := b.add(Host{d.user, name, max(slots, 1)}); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) add(h Host) error {
	key := Host{User: h.User, Name: strings.ToLower(h.Name)}
	i, repeated := b.index[key]
	if !repeated {
		if b.index == nil {
			b.index = map[Host]int{}
		}
		b.index[key], b.Hosts = len(b.Hosts), append(b.Hosts, h)
		return nil
	}
	b.Counted = true
	if b.Hosts[i].Slots += h.Slots; b.Hosts[i].Slots > MaxSlots {
		return fmt.Errorf("%v has more than the limit of %d slots", h, MaxSlots)
	}
	return nil
}

// statedSlots returns the count in the words after a host, or 0. As in Open MPI, max_slots stands in
// for a missing one.
func statedSlots(host string, words []string) (int, error) {
	var slots, most int
	for _, word := range words {
		name, value, assigns := strings.Cut(strings.ToLower(word), "=")
		count := &slots
		switch {
		case !assigns && isNumber(word):
			return 0, fmt.Errorf("%.20s may be a count or a port; for a count, write %.80s slots=%.20s", word, host, word)
		case !assigns:
			return 0, fmt.Errorf("%.80q may be a second host or a remark; put a comma or a # before it", word)
		case name == "max_slots" || name == "max-slots":
			count = &most
		case name != "slots" && name != "slot" && name != "cpu" && name != "count":
			return 0, fmt.Errorf("%.80q is not known; only slots=N may follow a host, and ssh's settings belong in ~/.ssh/config", word)
		}
		n, err := parseSlots(value)
		if err != nil {
			return 0, err
		} else if *count != 0 && *count != n {
			return 0, fmt.Errorf("it gives two counts, %d and %d", *count, n)
		}
		*count = n
	}
	if most > 0 && slots > most {
		return 0, fmt.Errorf("slots=%d is above max_slots=%d", slots, most)
	} else if slots == 0 {
		return most, nil
	}
	return slots, nil
}

func parseSlots(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > MaxSlots {
		return 0, fmt.Errorf("the count %.20q is not a whole number from 1 to %d", text, MaxSlots)
	}
	return n, nil
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
