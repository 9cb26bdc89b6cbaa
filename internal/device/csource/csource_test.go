package csource

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/celer/celer/internal/compiler/cprint"
	"github.com/celer/celer/internal/device"
)

func TestTheKernelsNamesAreFound(t *testing.T) {
	for text, want := range map[string][]string{
		"CELER_KERNEL() {}": nil,
		"\ufeffCELER_KERNEL (\r\n\ta, // first, (really)\r\n\tb /* , c */ \\\r\n) {}":                   {"a", "b"},
		`// CELER_KERNEL(x)` + "\n" + `CELER_KERNEL(_, é, _) { printf("CELER_KERNEL(y) \" //"); '"'; }`: {"_", "_u00e9", "_"},
	} {
		if s, err := Parse(text); err != nil || !slices.Equal(s.names, want) {
			t.Errorf("%q gave %+v, %v", text, s, err)
		}
	}
}

func TestABadHeaderNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "exactly one",
		"CELER_KERNEL(a {}":                     "exactly one",
		"CELER_KERNEL(a) {} CELER_KERNEL(b) {}": "has 2",
		"CELER_KERNEL(float c) {}":              `"float c" is not one`,
		"CELER_KERNEL(a,) {}":                   `"" is not one`,
		"CELER_KERNEL(a, a) {}":                 "a twice",
		"\xff\xfeC\x00E\x00":                    "UTF-8",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q in: %v", text, want, err)
		}
	}
}

func generate(t *testing.T, text string, params ...Param) (*Program, error) {
	t.Helper()
	return Generate(&Signature{Code: Code{Source: text}, Dims: 1, Each: 1, Params: params}, &Dialect{Language: cprint.OpenCL, MaxArgs: 1024})
}

func TestNoMacroIsVariadic(t *testing.T) {
	p, err := generate(t, `)) CELER_KERNEL(a) { CELER_AT(a, f(1, 2), CELER_AT (a /* , */, ',')) = CELER_REDUCE(a, (T){1, 2}); "CELER_AT(,)"; }`,
		Param{Type: reflect.TypeFor[int](), Pieces: 1})
	if err != nil {
		t.Fatal(err)
	}
	const want = `)) CELER1KERNEL(a) { CELER3AT(a, f(1, 2), CELER2AT (a /* , */, ',')) = CELER3REDUCE(a, (T){1, 2}); "CELER_AT(,)"; }`
	if !strings.Contains(p.Text, want) || strings.Contains(p.Text, "...") {
		t.Errorf("got\n%s", p.Text)
	}
}

func TestALogThatIgnoresLineMarksIsTranslated(t *testing.T) {
	p, err := generate(t, "CELER_KERNEL() {\n\toops\n}")
	if err != nil {
		t.Fatal(err)
	}
	line := 1 + strings.Count(p.Text[:strings.Index(p.Text, "oops")], "\n")
	got := p.Explain(fmt.Sprintf("<kernel>:%d:2: error: no\n\tCELER2AT(a, 0)\n\t^~~\n<kernel>:3:1: note: expanded from macro 'x'\n#define x\n   ^\n<kernel>:9999:1: note: far", line))
	if want := "kernel:2:2: error: no\n\tCELER_AT(a, 0)\n\t^~~\n<kernel>:9999:1: note: far"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTypesWithPointersAreRefused(t *testing.T) {
	_, err := generate(t, "CELER_KERNEL(s) {}", Param{Kind: device.ScalarParam, Type: reflect.TypeFor[struct{ Name string }]()})
	if err == nil || !strings.Contains(err.Error(), "argument s: the type string") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyReservedFieldNamesChange(t *testing.T) {
	for name, want := range map[string]string{
		"X": "X", "M_x": "M_x", "step": "step", "Int": "Int", "int": "int_", "float4": "float4_", "local": "local_",
		"M_PI": "M_PI_", "INT_MAX": "INT_MAX_", "φ": "_u03c6",
	} {
		if got := fieldName(name); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
}
