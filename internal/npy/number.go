package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	mathbits "math/bits"

	"github.com/x448/float16"
)

// A wide type holds every value of one kind of number exactly.
type wide interface{ int64 | uint64 | float64 }

// batch is how many numbers pass through each stage of a conversion at a time.
const batch = 128

// convertReal converts between booleans, integers and floats. Floats round to nearest; all else must
// be exact.
func convertReal(dst, src *dtype) conversion {
	// A file's true may be any byte but 0 and Go's must be 1, so booleans are never just copied.
	same := dst.kind == src.kind && dst.size == src.size && dst.kind != boolKind
	return conversion{verbatim: same && !src.bigEndian, apply: func(to, from lane, n int) *misfit {
		var buffer [batch]uint64
		for start := 0; start < n; start += batch {
			bits := buffer[:min(batch, n-start)]
			loadBits(bits, from.shift(start*from.stride), src)
			if !same {
				if m := recode(bits, dst, src); m != nil {
					m.index += start
					return m
				}
			}
			storeBits(to.shift(start*to.stride), bits, dst.size)
		}
		return nil
	}}
}

// recode replaces the bits of numbers of type src with those of the same numbers of type dst.
func recode(bits []uint64, dst, src *dtype) *misfit {
	switch src.kind {
	case floatKind:
		var values [batch]float64
		for i, b := range bits {
			switch src.size {
			case 2:
				values[i] = float64(float16.Frombits(uint16(b)).Float32())
			case 4:
				values[i] = float64(math.Float32frombits(uint32(b)))
			default:
				values[i] = math.Float64frombits(b)
			}
		}
		return encode(bits, values[:len(bits)], dst)
	case intKind:
		var values [batch]int64
		unused := 64 - 8*src.size
		for i, b := range bits {
			values[i] = int64(b) << unused >> unused
		}
		return encode(bits, values[:len(bits)], dst)
	case boolKind:
		for i, b := range bits {
			bits[i] = min(b, 1)
		}
	}
	return encode(bits, bits, dst)
}

func encode[W wide](bits []uint64, values []W, dst *dtype) *misfit {
	switch {
	case dst.kind == floatKind && dst.size == 8:
		for i, v := range values {
			bits[i] = math.Float64bits(float64(v))
		}
	case dst.kind == floatKind:
		for i, v := range values {
			rounded := float32(v)
			if math.IsInf(float64(rounded), 0) && !math.IsInf(float64(v), 0) {
				return &misfit{index: i, value: fmt.Sprint(v), target: dst}
			}
			bits[i] = uint64(math.Float32bits(rounded))
		}
	default:
		lo, hi := dst.limits()
		for i, v := range values {
			b, ok := integerBits(v, lo, hi)
			if !ok {
				return &misfit{index: i, value: fmt.Sprint(v), target: dst}
			}
			bits[i] = b
		}
	}
	return nil
}

// limits returns the range of an integer or boolean type.
func (d *dtype) limits() (lo int64, hi uint64) {
	unused := 64 - 8*d.size
	switch d.kind {
	case intKind:
		return math.MinInt64 >> unused, math.MaxInt64 >> unused
	case uintKind:
		return 0, math.MaxUint64 >> unused
	}
	return 0, 1
}

// integerBits returns v in two's complement, if it is a whole number within [lo, hi].
func integerBits[W wide](v W, lo int64, hi uint64) (uint64, bool) {
	// Go leaves the conversion of a float that is out of range to the processor.
	if isFloat := W(1)/2 != 0; isFloat && (float64(v) < -0x1p63 || float64(v) >= 0x1p64) {
		return 0, false
	}
	if v < 0 {
		return uint64(int64(v)), W(int64(v)) == v && int64(v) >= lo
	}
	return uint64(v), W(uint64(v)) == v && uint64(v) <= hi
}

func loadBits(bits []uint64, from lane, d *dtype) {
	switch d.size {
	case 1:
		for i := range bits {
			bits[i] = uint64(from.at(i)[0])
		}
	case 2:
		for i := range bits {
			bits[i] = uint64(binary.LittleEndian.Uint16(from.at(i)))
		}
	case 4:
		for i := range bits {
			bits[i] = uint64(binary.LittleEndian.Uint32(from.at(i)))
		}
	default:
		for i := range bits {
			bits[i] = binary.LittleEndian.Uint64(from.at(i))
		}
	}
	if d.bigEndian {
		for i, b := range bits {
			bits[i] = mathbits.ReverseBytes64(b) >> (64 - 8*d.size)
		}
	}
}

func storeBits(to lane, bits []uint64, size int) {
	switch size {
	case 1:
		for i, b := range bits {
			to.at(i)[0] = byte(b)
		}
	case 2:
		for i, b := range bits {
			binary.LittleEndian.PutUint16(to.at(i), uint16(b))
		}
	case 4:
		for i, b := range bits {
			binary.LittleEndian.PutUint32(to.at(i), uint32(b))
		}
	default:
		for i, b := range bits {
			binary.LittleEndian.PutUint64(to.at(i), b)
		}
	}
}
