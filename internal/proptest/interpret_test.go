package proptest

import (
	"slices"

	"github.com/celer/celer/taskgraph"
)

// interpret runs a program serially on plain slices. For each step it returns a task's hash per item, or a
// fence's elements.
func interpret(p *program) [][]uint64 {
	results, memory := make([][]uint64, len(p.steps)), map[*buffer][]uint64{}
	for i, s := range p.steps {
		switch s := s.(type) {
		case create:
			if memory[s.buffer] = s.buffer.initial(); s.origin == unwritten {
				clear(memory[s.buffer])
			}
		case clone:
			memory[s.to] = slices.Clone(memory[s.from])
		case fence:
			for position, value := range memory[s.buffer] {
				if s.box.Contains(index(s.buffer.shape, position)) && !s.buffer.spoilt[position] {
					results[i] = append(results[i], value)
				}
			}
		case *task:
			results[i] = s.interpret(i, memory)
		}
	}
	return results
}

func (t *task) interpret(step int, memory map[*buffer][]uint64) []uint64 {
	hashes := make([]uint64, t.items.Area())
	for item := range hashes {
		hashes[item] = mix(uint64(step), uint64(item))
		for _, a := range t.accesses {
			for _, e := range a.reads[item] {
				hashes[item] = mix(hashes[item], memory[a.buffer][e])
			}
		}
	}
	if t.kind == taskgraph.Collective {
		for _, gathered := range slices.Clone(hashes) {
			for item := range hashes {
				hashes[item] = mix(hashes[item], gathered)
			}
		}
	}
	for _, a := range t.accesses {
		for item, hash := range hashes {
			for _, e := range a.writes[item] {
				memory[a.buffer][e] = written(hash, e) & a.buffer.mask()
			}
		}
	}
	for n, r := range t.reductions {
		values, mask := memory[r.buffer], r.buffer.mask()
		for e := 0; !r.onto && e < len(values); e++ {
			values[e] = map[operator]uint64{product: 1, least: mask}[r.op]
		}
		for _, hash := range hashes {
			e, value := r.contribution(hash, n)
			values[e] = r.op.apply(values[e], value&mask) & mask
		}
	}
	return hashes
}

func (op operator) apply(a, b uint64) uint64 {
	switch op {
	case sum:
		return a + b
	case product:
		return a * b
	case least:
		return min(a, b)
	case most:
		return max(a, b)
	default:
		return a ^ b
	}
}
