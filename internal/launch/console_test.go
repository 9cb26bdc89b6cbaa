package launch

import (
	"bytes"
	"strings"
	"testing"
	"testing/iotest"
)

func TestALineOverTheLimitIsSplitAndLosesNothing(t *testing.T) {
	var out bytes.Buffer
	new(console).copyLines(&out, strings.NewReader(strings.Repeat("x", maxLine+100_000)+"\n"), "> ")
	lines, kept := bytes.Count(out.Bytes(), []byte("> x")), bytes.Count(out.Bytes(), []byte("x"))
	if lines != 2 || kept != maxLine+100_000 {
		t.Errorf("got %d lines with %d bytes", lines, kept)
	}
}

func TestLinesDoNotDependOnHowTheyAreRead(t *testing.T) {
	var out strings.Builder
	new(console).copyLines(&out, iotest.OneByteReader(strings.NewReader("a\n\nb\r\n\xff\x00c")), "> ")
	if want := "> a\n> \n> b\r\n> \xff\x00c\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
