package npy

import (
	"fmt"
	"slices"
	"strings"
)

// A lane is a sequence of elements, stride bytes apart, from the start of data.
type lane struct {
	data   []byte
	stride int
}

func (l lane) at(i int) []byte       { return l.data[i*l.stride:] }
func (l lane) shift(offset int) lane { return lane{l.data[offset:], l.stride} }

// A misfit is a value that the target type cannot hold.
type misfit struct {
	index  int    // in the lane
	member string // within the element, as in ".pos[2]"
	value  string
	target *dtype
}

// A conversion turns elements of one type into elements of another.
type conversion struct {
	// apply converts n elements, stopping at a misfit. It leaves padding alone.
	apply func(dst, src lane, n int) *misfit
	// verbatim says that copying the bytes would do as well.
	verbatim bool
}

// convert returns the conversion from src to dst, or why there is none.
func convert(dst, src *dtype) (conversion, error) {
	switch {
	case dst.kind == recordKind && src.kind == recordKind:
		return convertRecord(dst, src)
	case dst.kind == arrayKind && src.kind == arrayKind && dst.length == src.length:
		return convertArray(dst, src)
	case dst.kind == recordKind || src.kind == recordKind || dst.kind == arrayKind || src.kind == arrayKind:
		return conversion{}, fmt.Errorf("it holds %v, not %v", src, dst)
	case src.kind == complexKind && dst.kind != complexKind:
		return conversion{}, fmt.Errorf("it holds complex numbers (%v), whose imaginary parts would be lost", src)
	case dst.kind == complexKind:
		return convertComplex(dst, src), nil
	}
	return convertReal(dst, src), nil
}

func convertArray(dst, src *dtype) (conversion, error) {
	inner, err := convert(dst.elem, src.elem)
	return conversion{verbatim: inner.verbatim, apply: func(to, from lane, n int) *misfit {
		for i := range n {
			if m := inner.apply(lane{to.at(i), dst.elem.size}, lane{from.at(i), src.elem.size}, dst.length); m != nil {
				m.index, m.member = i, fmt.Sprintf("[%d]%s", m.index, m.member)
				return m
			}
		}
		return nil
	}}, err
}

// A part is the conversion of one member of an element.
type part struct {
	conversion
	member   string
	dst, src int // offsets
}

func convertParts(dst, src *dtype, parts []part) conversion {
	verbatim := dst.size == src.size
	for _, p := range parts {
		verbatim = verbatim && p.verbatim && p.dst == p.src
	}
	return conversion{verbatim: verbatim, apply: func(to, from lane, n int) *misfit {
		for _, p := range parts {
			if m := p.apply(to.shift(p.dst), from.shift(p.src), n); m != nil {
				m.member = p.member + m.member
				return m
			}
		}
		return nil
	}}
}

// convertRecord pairs fields by name, never by position, which could swap two of them unnoticed.
func convertRecord(dst, src *dtype) (conversion, error) {
	mismatch := fmt.Errorf("it holds %v, not %v", src, dst)
	if len(dst.fields) != len(src.fields) {
		return conversion{}, mismatch
	}
	parts := make([]part, len(dst.fields))
	taken := make([]bool, len(src.fields))
	for i, to := range dst.fields {
		j := findField(src.fields, to.name)
		if j < 0 || taken[j] {
			return conversion{}, mismatch
		}
		taken[j] = true
		from := src.fields[j]
		inner, err := convert(to.dtype, from.dtype)
		if err != nil {
			return conversion{}, fmt.Errorf("field %s: %w", to.name, err)
		}
		parts[i] = part{inner, "." + to.name, to.offset, from.offset}
	}
	return convertParts(dst, src, parts), nil
}

// findField returns the index of the field with a Go field's name, or -1. Python's pos_x will do for
// PosX, and an only field needs no name.
func findField(fields []field, name string) int {
	if len(fields) == 1 {
		return 0
	}
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f field) bool {
		return strings.EqualFold(strings.ReplaceAll(f.name, "_", ""), strings.ReplaceAll(name, "_", ""))
	})
}

func convertComplex(dst, src *dtype) conversion {
	to := &dtype{kind: floatKind, size: dst.size / 2}
	if src.kind == complexKind {
		from := &dtype{kind: floatKind, size: src.size / 2, bigEndian: src.bigEndian}
		half := convertReal(to, from)
		return convertParts(dst, src, []part{{half, ".real", 0, 0}, {half, ".imag", to.size, from.size}})
	}
	zero := conversion{apply: func(imaginary, _ lane, n int) *misfit {
		for i := range n {
			clear(imaginary.at(i)[:to.size])
		}
		return nil
	}}
	return convertParts(dst, src, []part{{conversion: convertReal(to, src)}, {conversion: zero, dst: to.size}})
}
