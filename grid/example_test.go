package grid_test

import (
	"fmt"

	"github.com/celer/celer/grid"
)

func ExampleBox() {
	box := grid.Span(0, 4).By(2, 6)
	fmt.Println(box, box.Shape(), box.Area())
	fmt.Println(box.Intersect(grid.Size(8, 8).At(3, 3)))
	fmt.Println(box.Intersect(grid.Size(8, 8).At(4, 0)), grid.Size().Box())
	// Output:
	// [0,4)x[2,6) 4x4 16
	// [3,4)x[3,6)
	// empty point
}

func ExampleRegion_Subtract() {
	rim := grid.Size(8, 8).Box().Region().Subtract(grid.Size(6, 6).At(1, 1).Region())
	for box := range rim.Boxes {
		fmt.Println(box)
	}
	// Output:
	// [0,1)x[0,8)
	// [1,7)x[0,1)
	// [1,7)x[7,8)
	// [7,8)x[0,8)
}

func ExampleStar() {
	field := grid.Size(8, 8)
	tile := grid.Chunk{Box: grid.Size(4, 4).Box(), Range: field.Box(), Buffer: field}
	fmt.Println(grid.Star(1, 1).Apply(tile))
	fmt.Println(grid.Neighborhood(1, 1).Apply(tile))
	// Output:
	// {[0,4)x[0,5), [4,5)x[0,4)}
	// [0,5)x[0,5)
}

func ExampleMapper_Wrapped() {
	ring := grid.Size(100)
	first := grid.Chunk{Box: grid.Span(0, 25), Range: ring.Box(), Buffer: ring}
	fmt.Println(grid.Neighborhood(2).Wrapped().Apply(first))
	// Output: {[0,27), [98,100)}
}

// Each item of a 1-D task takes two rows of a matrix.
func ExampleAxes() {
	rows := grid.Axes(grid.Strided(0, 2), grid.Whole())
	fmt.Println(rows.Apply(grid.Chunk{Box: grid.Span(1, 3), Range: grid.Span(0, 4), Buffer: grid.Size(8, 5)}))
	// Output: [2,6)x[0,5)
}

// Item i of a prefix sum reads all elements up to its own.
func ExampleFunc() {
	prefix := grid.Func(func(c grid.Chunk) grid.Region {
		_, end := c.Box.Span(0)
		return grid.Span(0, end).Region()
	})
	fmt.Println(prefix.Apply(grid.Chunk{Box: grid.Span(25, 50), Range: grid.Span(0, 100), Buffer: grid.Size(100)}))
	// Output: [0,50)
}
