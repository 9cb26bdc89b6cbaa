package npy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxElemSize limits one element, and with it the scratch memory of a read.
const maxElemSize = 64 << 20

// A kind of number is NumPy's letter for it.
type kind byte

const (
	boolKind    kind = 'b'
	intKind     kind = 'i'
	uintKind    kind = 'u'
	floatKind   kind = 'f'
	complexKind kind = 'c'
	arrayKind   kind = '['
	recordKind  kind = '{'
)

// A dtype is the layout of an element, in a file or in memory. Memory is little-endian on every
// platform that celer runs on.
type dtype struct {
	kind      kind
	size      int
	bigEndian bool    // numbers of several bytes
	elem      *dtype  // arrays
	length    int     // arrays
	fields    []field // records, by offset; padding is left out
}

type field struct {
	name   string
	offset int
	*dtype
}

var errHugeElement = fmt.Errorf("an element is larger than the limit of %d MiB", maxElemSize>>20)

// elementOf returns the layout of a buffer's element type. NumPy has no arrays of arrays, so an array
// becomes a record with one field, under the name that NumPy gives to an unnamed one.
func elementOf(t reflect.Type) (*dtype, error) {
	switch {
	case t.Size() == 0:
		return nil, fmt.Errorf("%v holds no data", t)
	case t.Size() > maxElemSize:
		return nil, errHugeElement
	}
	d, err := dtypeOf(t)
	if err == nil && d.kind == arrayKind {
		d = &dtype{kind: recordKind, size: d.size, fields: []field{{name: "f0", dtype: d}}}
	}
	return d, err
}

func dtypeOf(t reflect.Type) (*dtype, error) {
	d := &dtype{size: int(t.Size())}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		d.kind = boolKind
	case zero.CanInt():
		d.kind = intKind
	case zero.CanUint():
		d.kind = uintKind
	case zero.CanFloat():
		d.kind = floatKind
	case zero.CanComplex():
		d.kind = complexKind
	case t.Kind() == reflect.Array:
		var err error
		d.kind, d.length = arrayKind, t.Len()
		d.elem, err = dtypeOf(t.Elem())
		return d, err
	case t.Kind() == reflect.Struct:
		d.kind = recordKind
		for f := range t.Fields() {
			if f.Name == "_" || f.Type.Size() == 0 {
				continue
			}
			member, err := dtypeOf(f.Type)
			if err != nil {
				return nil, err
			}
			d.fields = append(d.fields, field{f.Name, int(f.Offset), member})
		}
	default:
		return nil, fmt.Errorf("%v is not a number, or an array or struct of numbers", t)
	}
	return d, nil
}

// parseDescr reads the "descr" of a header.
func parseDescr(descr literal) (*dtype, error) {
	switch {
	case descr.kind == pyString:
		return parseNumber(descr.text)
	case descr.kind == pyList:
		return parseRecord(descr.items)
	case descr.kind == pyTuple && len(descr.items) == 2:
		return parseArray(descr.items[0], descr.items[1])
	}
	return nil, damaged("its descr is not a type")
}

func parseNumber(text string) (*dtype, error) {
	code := text
	if code != "" && strings.IndexByte("<>|=", code[0]) >= 0 {
		code = code[1:]
	}
	switch code {
	case "?":
		return &dtype{kind: boolKind, size: 1}, nil
	case "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16":
		size, err := strconv.Atoi(code[1:])
		return &dtype{kind: kind(code[0]), size: size, bigEndian: text[0] == '>' && size > 1}, err
	case "f12", "f16", "c24", "c32":
		return nil, fmt.Errorf("holds long doubles (dtype %q), whose format varies by machine; save them as float64", text)
	}
	switch code[:min(len(code), 1)] {
	case "O":
		return nil, errors.New("holds pickled Python objects, not numbers")
	case "U", "S", "a":
		return nil, fmt.Errorf("holds strings (dtype %.16q), not numbers", text)
	case "M", "m":
		return nil, fmt.Errorf("holds dates or times (dtype %.16q), not numbers", text)
	}
	return nil, fmt.Errorf("holds elements of the unsupported dtype %.16q", text)
}

func parseArray(descr, shape literal) (*dtype, error) {
	lens, ok := shape.lengths()
	if !ok || len(lens) > maxNesting {
		return nil, damaged("a field has a bad shape")
	}
	d, err := parseDescr(descr)
	if err != nil {
		return nil, err
	}
	for _, length := range slices.Backward(lens) {
		if length > maxElemSize/max(d.size, 1) {
			return nil, errHugeElement
		}
		d = &dtype{kind: arrayKind, size: length * d.size, elem: d, length: length}
	}
	return d, nil
}

// parseRecord reads a list of (name, type) and (name, type, shape), in which a name may be
// (title, name) and padding is an unnamed void.
func parseRecord(entries []literal) (*dtype, error) {
	record := &dtype{kind: recordKind}
	for _, entry := range entries {
		parts := entry.items
		if entry.kind != pyTuple || len(parts) < 2 || len(parts) > 3 {
			return nil, damaged("a field is not a name and a type")
		}
		name := parts[0]
		if name.kind == pyTuple && len(name.items) == 2 {
			name = name.items[1]
		}
		if digits, void := strings.CutPrefix(parts[1].text, "|V"); void && name.text == "" && len(parts) == 2 {
			padding, err := strconv.ParseUint(digits, 10, 31)
			if err != nil {
				return nil, damaged("its padding has a bad size")
			}
			record.size += int(padding)
		} else {
			descr := parts[1]
			if len(parts) == 3 {
				descr = literal{kind: pyTuple, items: parts[1:]}
			}
			member, err := parseDescr(descr)
			if err != nil {
				return nil, err
			}
			if member.size > 0 {
				record.fields = append(record.fields, field{name.text, record.size, member})
			}
			record.size += member.size
		}
		if record.size > maxElemSize {
			return nil, errHugeElement
		}
	}
	return record, nil
}

// descr returns what parseDescr reads back as d, a number or record in memory. The names are Go
// identifiers, which need no escapes.
func (d *dtype) descr() string {
	if d.kind != recordKind {
		order := '<'
		if d.size == 1 {
			order = '|'
		}
		return fmt.Sprintf("'%c%c%d'", order, d.kind, d.size)
	}
	var entries []string
	end := 0
	padTo := func(offset int) {
		if offset > end {
			entries = append(entries, fmt.Sprintf("('', '|V%d')", offset-end))
		}
	}
	for _, f := range d.fields {
		padTo(f.offset)
		member, shape := f.dtype, ""
		var lens []int
		for ; member.kind == arrayKind; member = member.elem {
			lens = append(lens, member.length)
		}
		if lens != nil {
			shape = ", " + formatTuple(lens)
		}
		entries = append(entries, fmt.Sprintf("('%s', %s%s)", f.name, member.descr(), shape))
		end = f.offset + f.size
	}
	padTo(d.size)
	return "[" + strings.Join(entries, ", ") + "]"
}

// padded reports whether some bytes of an element belong to no number.
func (d *dtype) padded() bool {
	if d.kind == arrayKind {
		return d.elem.padded()
	}
	used := 0
	for _, f := range d.fields {
		if !f.padded() {
			used += f.size
		}
	}
	return d.kind == recordKind && used < d.size
}

// String names the type for a message.
func (d *dtype) String() string {
	switch d.kind {
	case boolKind:
		return "bool"
	case arrayKind:
		return fmt.Sprintf("[%d]%v", d.length, d.elem)
	case recordKind:
		names := make([]string, len(d.fields))
		for i, f := range d.fields {
			names[i] = strconv.Quote(f.name)
		}
		return fmt.Sprintf("a record with the fields %.200s", strings.Join(names, ", "))
	}
	family := map[kind]string{intKind: "int", uintKind: "uint", floatKind: "float", complexKind: "complex"}
	return family[d.kind] + strconv.Itoa(8*d.size)
}
