package cpu

import (
	"unsafe"

	"github.com/celer/celer/internal/device"
)

const (
	// Spacing areas by two cache lines keeps cores from contending for one, prefetched or not.
	spacing = 128
	// An idle lane keeps at most this much scratch.
	maxIdleScratch = 1 << 20
)

// scratch is the private memory of a launch: local memory for each worker, then partial results for
// each part but the first, which works in the reductions' own blocks.
type scratch struct {
	mem     []byte
	areas   []area // by parameter
	locals  int    // bytes a worker
	results int    // bytes a part
	workers int
}

// An area is one parameter's bytes within a worker's or a part's scratch.
type area struct{ offset, size int }

// measure lays out a kernel's scratch and returns the size of one part's partial results.
func (s *scratch) measure(k *device.Kernel) int {
	s.areas, s.locals, s.results = s.areas[:0], 0, 0
	for i := range k.Params {
		var a area
		switch p := &k.Params[i]; p.Kind {
		case device.LocalParam:
			a = place(&s.locals, p)
		case device.ReductionParam:
			a = place(&s.results, p)
		case device.BufferParam, device.ScalarParam:
		}
		s.areas = append(s.areas, a)
	}
	return s.results
}

func place(end *int, p *device.Param) area {
	a := area{*end, p.Shape.Area() * int(p.Type.Size())}
	*end += (a.size/spacing + 1) * spacing
	return a
}

func (s *scratch) reserve(parts, workers int) {
	s.workers = workers
	if size := workers*s.locals + (parts-1)*s.results; size > len(s.mem) {
		words := make([]uint64, size/8)
		s.mem = unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size)
	}
}

func (s *scratch) trim() {
	if len(s.mem) > maxIdleScratch {
		s.mem = nil
	}
}

// begin appends the scratch of one part's calls to args, with its partial results set to the identity.
func (s *scratch) begin(args [][]byte, l *device.Launch, part, worker int) [][]byte {
	if s.locals+s.results == 0 {
		return args
	}
	for i := range l.Kernel.Params {
		var mem []byte
		switch p := &l.Kernel.Params[i]; p.Kind {
		case device.LocalParam:
			mem = s.areas[i].in(s.mem[worker*s.locals:])
		case device.ReductionParam:
			mem = s.partial(l, i, part)
			for filled := copy(mem, p.Operator.Identity); 0 < filled && filled < len(mem); {
				filled += copy(mem[filled:], mem[:filled])
			}
		case device.BufferParam, device.ScalarParam:
		}
		args = append(args, mem)
	}
	return args
}

func (a area) in(mem []byte) []byte { return mem[a.offset:][:a.size:a.size] }

func (s *scratch) partial(l *device.Launch, param, part int) []byte {
	switch a := s.areas[param]; {
	case a.size == 0:
		return nil
	case part == 0:
		return bytesOf(l.Bindings[param].Pieces[0].Block)[:a.size]
	default:
		return a.in(s.mem[s.workers*s.locals+(part-1)*s.results:])
	}
}

// combine folds the partial results into the reductions' blocks, in the order of the parts.
func (s *scratch) combine(l *device.Launch, parts int) {
	for i := range l.Kernel.Params {
		if p := &l.Kernel.Params[i]; p.Kind == device.ReductionParam && s.areas[i].size > 0 {
			for part := 1; part < parts; part++ {
				p.Operator.Combine(s.partial(l, i, 0), s.partial(l, i, part))
			}
		}
	}
}
