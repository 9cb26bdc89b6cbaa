package csource

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// NVIDIA's compiler ignores #line, and gives places in the whole text.
	placeInText  = regexp.MustCompile(`(?m)^<kernel>:(\d+):`)
	placeInNVRTC = regexp.MustCompile(`(?m)^(\w+)\((\d+)\):`)
	lineMark     = regexp.MustCompile(`^#line 1 "(\w+)"$`)
	// A note on the inside of a macro, with the line that it quotes and its caret.
	macroNote = regexp.MustCompile(`(?m)^` + generatedFile + `:\d+:\d+: note: expanded from .*\n.*\n[ \t~]*\^.*\n?`)
)

// Explain returns a compiler's log for the program in the user's terms.
func (p *Program) Explain(log string) string {
	var places []string
	file, line := generatedFile, 1
	for text := range strings.SplitSeq(p.Text, "\n") {
		places = append(places, fmt.Sprintf("%s:%d:", file, line))
		line++
		if mark := lineMark.FindStringSubmatch(text); mark != nil {
			file, line = mark[1], 1
		}
	}
	log = placeInText.ReplaceAllStringFunc(log, func(place string) string {
		n, err := strconv.Atoi(placeInText.FindStringSubmatch(place)[1])
		if err != nil || n < 1 || n > len(places) {
			return place
		}
		return places[n-1]
	})
	log = placeInNVRTC.ReplaceAllString(log, "$1:$2:")
	return strings.TrimSpace(renamed.ReplaceAllString(macroNote.ReplaceAllString(log, ""), "CELER_$1"))
}
