package frontend_test

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

//go:embed cases_test.go
var casesSource string

var arguments = []int{0, 1, 2, 3, 4, 5, 6, 7, -1, -2, -13, 63, 64, 200, 255, -128, 1<<33 + 5, math.MaxInt, math.MinInt}

// faults holds the words by which Go's panics are known.
var faults = map[string]ir.Fault{"index out of range": ir.ArrayIndex, "divide by zero": ir.ZeroDivisor, "negative shift": ir.NegativeShift}

// called returns a function's result, or its fault.
func called(f func(a, b int) int, a, b int) (outcome string) {
	defer func() {
		switch r := recover().(type) {
		case string:
			outcome = ir.Panic.String() + r
		case runtime.Error:
			for words, fault := range faults {
				if strings.Contains(r.Error(), words) {
					outcome = fault.String()
				}
			}
		}
	}()
	return fmt.Sprint(f(a, b))
}

// interpreted is like called, for a kernel that writes the result to its first parameter.
func interpreted(k *ir.Kernel, a, b int) (outcome string) {
	bytes := func(x int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(x)) }
	out := bytes(0)
	m := interp.Machine{
		Kernel: k, Buffers: [][]byte{out, nil, nil}, MaxRounds: 10_000,
		Env: ir.Env{Range: grid.Span(0, 1), Shapes: make([]grid.Shape, 3), Scalars: [][]byte{nil, bytes(a), bytes(b)}},
		Log: func(e interp.Event) {
			switch e.Kind {
			case interp.Fail:
				outcome = k.Sites[e.Site].Fault.String() + k.Sites[e.Site].Message
			case interp.Write:
				outcome = fmt.Sprint(int(binary.LittleEndian.Uint64([]byte(e.Value))))
			}
		},
	}
	m.Run(m.Env.Range)
	return outcome
}

var _ = Describe("The IR, read back from its text, means what Go does", func() {
	It("in every case that is written down", func() {
		Expect(cases).To(HaveLen(strings.Count(casesSource, "\nfunc case")))
	})

	for _, f := range cases {
		name := runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
		name = name[strings.LastIndexByte(name, '.')+1:]
		It("in "+name, func() {
			k, err := ir.Parse(ir.Format(compile(casesSource +
				"//celer:kernel\nfunc k(_ kernel.Item1, out kernel.View0[int], a, b int) { out.Set(" + name + "(a, b)) }")))
			Expect(err).NotTo(HaveOccurred())
			for _, a := range arguments {
				for _, b := range arguments {
					Expect(interpreted(k, a, b)).To(Equal(called(f, a, b)), "for %d, %d", a, b)
				}
			}
		})
	}
})
