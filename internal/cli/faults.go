package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/testbed/fault"
)

// listedFault is a fault in the output of `list faults -o json`.
type listedFault struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Needs       []string `json:"needs"`
	Injectors   []string `json:"injectors"`
}

func listFaultsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "faults", Short: "List the faults for run --under, and what each needs", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var entries []listedFault
		for _, f := range fault.All() {
			entry := listedFault{Name: f.Name, Description: f.Description, Needs: []string{}, Injectors: f.Injectors()}
			if len(f.Needs) > 0 { // those before the last only supply it
				entry.Needs = append(entry.Needs, f.Needs[len(f.Needs)-1].Name)
			}
			if f.Requires != "" {
				entry.Needs = append(entry.Needs, f.Requires)
			}
			entries = append(entries, entry)
		}
		if format.json {
			return printJSON(cmd, entries)
		}
		table := newTable(cmd.OutOrStdout())
		fmt.Fprintln(table, "FAULT\tNEEDS\tINJECTORS\tDESCRIPTION")
		for _, e := range entries {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
				e.Name, cmp.Or(strings.Join(e.Needs, ", "), "-"), strings.Join(e.Injectors, ", "), e.Description)
		}
		return table.Flush()
	}
	return cmd
}

func faultNames() (names []string) {
	for _, f := range fault.All() {
		names = append(names, f.Name)
	}
	return names
}
