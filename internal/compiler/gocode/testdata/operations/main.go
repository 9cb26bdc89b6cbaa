// This program fails unless Go loops and C store the same. Its argument is a directory for the cache.
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/runtime"
)

func results(compiler string) (all []uint64) {
	var warnings strings.Builder
	err := runtime.Run(context.Background(), func(q *runtime.Queue) error {
		for _, task := range []func(grid.Box, *runtime.Buffer[[most]uint64]) runtime.Kernel{firstTask, secondTask, thirdTask, fourthTask} {
			out := runtime.NewBuffer[[most]uint64](q, grid.Size(1))
			q.Submit(task(out.Box(), out))
			stored, err := out.Fetch()
			if err != nil {
				return err
			}
			all = append(all, stored[0][:]...)
		}
		return nil
	}, runtime.WithDevices("cpu"), runtime.WithCC(compiler), runtime.WithCacheDir(os.Args[1]), runtime.WithLog(&warnings), runtime.WithStallTime(time.Hour))
	if err != nil || warnings.Len() > 0 || slices.Max(all) == 0 {
		log.Fatal(compiler, ": ", err, &warnings)
	}
	return all
}

func main() {
	got, want := results("none"), results("cc")
	for i := range want {
		if got[i] != want[i] {
			log.Fatalf("kernel %d, element %d: Go gives %#x, and C %#x", i/most, i%most, got[i], want[i])
		}
	}
}
