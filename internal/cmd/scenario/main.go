// Command scenario prints, as JSON, what celer generates for the program in a scenario file.
//
//	go run ./internal/cmd/scenario internal/scenario/testdata/stencil1d_4n.json
//
// internal/scenario/testdata/README.md gives the format.
package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/celer/celer/internal/scenario"
)

const usage = `usage: scenario FILE.json

Prints what celer generates for the program in a scenario file; "-" is standard input.
internal/scenario/testdata/README.md gives the format.
`

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	switch {
	case len(args) == 1 && (args[0] == "-h" || args[0] == "--help"):
		fmt.Fprint(stdout, usage)
		return 0
	case len(args) != 1 || args[0] != "-" && strings.HasPrefix(args[0], "-"):
		fmt.Fprint(stderr, usage)
		return 2
	}
	result, err := generate(args[0], stdin)
	if err == nil {
		err = result.Write(stdout)
	}
	if err != nil {
		fmt.Fprintln(stderr, "scenario:", err)
		return 1
	}
	return 0
}

func generate(path string, in io.Reader) (*scenario.Result, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	program, err := scenario.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	result, err := program.Generate()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}
