package csource

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// OpenCL C has no variadic macros, and NVIDIA's compiler enforces that. So each use of a macro that
// takes any number of arguments is renamed to one that takes just as many. The count takes the place
// of an underscore, as in CELER3AT(a, y, x), which keeps the columns in the compiler's log right.

var (
	variadicOrPunctuation = regexp.MustCompile(`\bCELER_(KERNEL|AT|REDUCE_AT|REDUCE)\s*\(|[(),]`)
	renamed               = regexp.MustCompile(`\bCELER\d+(KERNEL|AT|REDUCE)`)
)

// A call is a variadic macro, without its prefix, and a number of arguments as the preprocessor counts them.
type call struct {
	macro string
	args  int
}

// fixArity renames the calls in a text. Code is the same text with comments and literals blanked.
func fixArity(text, code string) (string, []call) {
	type site struct {
		call
		underscore int
	}
	var sites, open []*site // open has an entry for each parenthesis, which is nil unless it is a call's
	for _, at := range variadicOrPunctuation.FindAllStringSubmatchIndex(code, -1) {
		switch last := len(open) - 1; {
		case at[2] >= 0:
			s := &site{call{code[at[2]:at[3]], 1}, at[2] - 1}
			sites, open = append(sites, s), append(open, s)
		case code[at[0]] == '(':
			open = append(open, nil)
		case last < 0:
		case code[at[0]] == ')':
			open = open[:last]
		case open[last] != nil:
			open[last].args++
		}
	}
	var out strings.Builder
	var calls []call
	done := 0
	for _, s := range sites {
		fmt.Fprint(&out, text[done:s.underscore], s.args)
		done = s.underscore + 1
		if !slices.Contains(calls, s.call) {
			calls = append(calls, s.call)
		}
	}
	return out.String() + text[done:], calls
}

// definition returns the call's macro, given what CELER_KERNEL stands for.
func (c call) definition(header string) string {
	rest := join(c.args-1, "", func(i int) string { return fmt.Sprintf(", celer_%d", i) })
	body := map[string]string{
		"KERNEL":    header,
		"AT":        "(*celer_at_##celer_arg(celer_c" + rest + "))",
		"REDUCE":    "celer_reduce_##celer_arg(celer_c" + rest + ")",
		"REDUCE_AT": "celer_bin_##celer_arg(celer_c" + rest + ")",
	}[c.macro]
	return fmt.Sprintf("#define CELER%d%s(celer_arg%s) %s", c.args, c.macro, rest, body)
}
