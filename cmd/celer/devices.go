package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/celer/celer/internal/device/discover"
)

func devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "devices",
		Short:   "List this machine's devices, and why any kind is missing",
		Example: "  celer devices",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return printDevices(cmd.OutOrStdout(), discover.Survey()) },
	}
}

func printDevices(w io.Writer, findings []discover.Finding) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tTYPE\tMEMORY\tAUTO\tNAME")
	var missing strings.Builder
	for _, f := range findings {
		if f.Err != nil {
			fmt.Fprintf(&missing, "%s: %v\n", f.Kind, f.Err)
			continue
		}
		chip, memory, auto, name := "CPU", "host", "no", f.Name
		if f.GPU {
			chip = "GPU"
		}
		if !f.SharesHost {
			memory = fmt.Sprintf("%.1f GiB", float64(f.Capacity)/(1<<30))
		}
		if f.Auto {
			auto = "yes"
		}
		if f.Driver != "" {
			name += " (" + f.Driver + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", f.Kind, chip, memory, auto, name)
	}
	if missing.Len() > 0 {
		fmt.Fprintf(table, "\nNot available:\n%s", &missing)
	}
	return table.Flush()
}
