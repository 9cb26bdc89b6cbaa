// Command write puts the committed batch of random kernels in the current directory.
package main

import (
	"log"
	"os"

	"github.com/celer/celer/internal/compiler/difftest/random"
)

func main() {
	source, err := random.Committed.Source("kernels")
	if err == nil {
		err = os.WriteFile(random.FileName, source, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}
