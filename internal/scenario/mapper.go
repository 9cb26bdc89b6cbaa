package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/celer/celer/grid"
)

// A mapperKind builds mappers from the parameters that it takes.
type mapperKind struct {
	parameters []string
	build      func(m *mapperEntry, bufferDims int) (grid.Mapper, error)
}

var mapperKinds = map[string]mapperKind{
	"one_to_one":   plain(grid.OneToOne()),
	"all":          plain(grid.All()),
	"transpose":    plain(grid.Transpose()),
	"fixed":        {[]string{"offset", "range"}, (*mapperEntry).fixed},
	"slice":        {[]string{"dim"}, (*mapperEntry).slice},
	"neighborhood": {[]string{"extent", "shape"}, (*mapperEntry).neighborhood},
	"shift":        {[]string{"by"}, (*mapperEntry).shift},
}

var neighborhoods = map[string]func(...int) grid.Mapper{"bounding_box": grid.Neighborhood, "along_axes": grid.Star}

func plain(mapper grid.Mapper) mapperKind {
	return mapperKind{build: func(*mapperEntry, int) (grid.Mapper, error) { return mapper, nil }}
}

func (m *mapperEntry) build(taskDims, bufferDims int) (grid.Mapper, error) {
	kind, err := oneOf("mapper kind", m.Kind, mapperKinds)
	if err != nil {
		return grid.Mapper{}, err
	}
	for _, p := range []struct {
		name  string
		given bool
	}{
		{"offset", m.Offset != nil}, {"range", m.Range != nil}, {"dim", m.Dim != nil},
		{"extent", m.Extent != nil}, {"shape", m.Shape != ""}, {"by", m.By != nil},
	} {
		if p.given && !slices.Contains(kind.parameters, p.name) {
			return grid.Mapper{}, fmt.Errorf("the mapper %s takes no %s", m.Kind, p.name)
		}
	}
	mapper, err := kind.build(m, bufferDims)
	return mapper, cmp.Or(err, mapper.Fits(taskDims, bufferDims))
}

func perAxis(field string, entries []int, bufferDims int) error {
	if len(entries) != bufferDims {
		return fmt.Errorf("the mapper's %s is %d-D, but the buffer is %d-D", field, len(entries), bufferDims)
	}
	return nil
}

func (m *mapperEntry) fixed(bufferDims int) (grid.Mapper, error) {
	box, err := boxOf(m.Offset, m.Range)
	return grid.Fixed(box), cmp.Or(perAxis("range", m.Range, bufferDims), err)
}

func (m *mapperEntry) slice(bufferDims int) (grid.Mapper, error) {
	if m.Dim == nil {
		return grid.Mapper{}, errors.New("the mapper's dim is missing")
	}
	return grid.Slice(*m.Dim), within("dim", 0, bufferDims-1, *m.Dim)
}

func (m *mapperEntry) neighborhood(bufferDims int) (grid.Mapper, error) {
	grow, err := oneOf("shape", cmp.Or(m.Shape, "bounding_box"), neighborhoods)
	if err := cmp.Or(err, perAxis("extent", m.Extent, bufferDims), within("extent", 0, maxIndex, m.Extent...)); err != nil {
		return grid.Mapper{}, err
	}
	return grow(m.Extent...), nil
}

func (m *mapperEntry) shift(bufferDims int) (grid.Mapper, error) {
	return grid.Shift(m.By...), cmp.Or(perAxis("by", m.By, bufferDims), within("by", -maxIndex, maxIndex, m.By...))
}
