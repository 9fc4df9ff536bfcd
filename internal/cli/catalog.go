package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// listed is a claim in the output of `list -o json` and `explain -o json`.
type listed struct {
	ID        string           `json:"id"`
	Revision  int              `json:"revision"`
	Level     reports.Level    `json:"level"`
	Hazard    bool             `json:"hazard,omitempty"`
	Profile   catalog.Profile  `json:"profile"`
	Fidelity  reports.Fidelity `json:"fidelity"`
	Statement string           `json:"statement"`
	Method    catalog.Method   `json:"method"`
	Remedy    string           `json:"remedy,omitempty"`
	Needs     []string         `json:"needs"`
	Sabotages []string         `json:"sabotages"`
}

func listing(c *catalog.Claim) listed {
	entry := listed{
		ID: c.ID, Revision: c.Revision, Level: c.Level, Hazard: c.Hazard, Profile: c.Profile, Fidelity: c.Fidelity,
		Statement: c.Statement, Method: c.Method, Remedy: c.Remedy, Needs: c.NeedNames(), Sabotages: []string{},
	}
	for _, sabotage := range catalog.Sabotages() {
		if sabotage.Expects(c.ID) != "" {
			entry.Sabotages = append(entry.Sabotages, sabotage.ID)
		}
	}
	return entry
}

func levelOf(c *catalog.Claim) string {
	if c.Hazard {
		return string(c.Level) + " hazard"
	}
	return string(c.Level)
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func listCommand() *cobra.Command {
	var selection catalog.Selection
	cmd := &cobra.Command{Use: "list", Short: "List the claims", Args: cobra.NoArgs}
	cmd.AddCommand(listFaultsCommand())
	selectionFlags(cmd, &selection, "")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		claims, err := selection.Claims()
		if err != nil {
			return err
		}
		if format.json {
			var entries []listed
			for _, c := range claims {
				entries = append(entries, listing(c))
			}
			return printJSON(cmd, entries)
		}
		table := newTable(cmd.OutOrStdout())
		fmt.Fprintln(table, "ID\tLEVEL\tPROFILE\tSTATEMENT")
		for _, c := range claims {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.ID, levelOf(c), c.Profile, c.Statement)
		}
		return table.Flush()
	}
	return cmd
}

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain ID", Short: "Show a claim's statement, method, control and remedy",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeWith(claimIDs),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := catalog.FindClaim(args[0])
		if c == nil {
			return fmt.Errorf("there is no claim %q; `haruspex list` shows their ids", args[0])
		}
		entry := listing(c)
		if format.json {
			return printJSON(cmd, entry)
		}
		table := newTable(cmd.OutOrStdout())
		fmt.Fprintf(table, "%s (%s, profile %s, fidelity %s, revision %d)\n\n",
			c.ID, levelOf(c), c.Profile, c.Fidelity, c.Revision)
		for _, row := range [][2]string{
			{"Statement", c.Statement}, {"Trial", c.Method.Trial}, {"Control", c.Method.Control}, {"Remedy", c.Remedy},
			{"Needs", strings.Join(entry.Needs, ", ")}, {"Sabotages", strings.Join(entry.Sabotages, ", ")},
		} {
			if row[1] != "" {
				fmt.Fprintf(table, "%s\t%s\n", row[0], wrap(row[1], "\n\t"))
			}
		}
		return table.Flush()
	}
	return cmd
}

// wrap breaks text between words so that it fits beside a label on a narrow terminal.
func wrap(text, lineBreak string) string {
	const width = 68
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, lineBreak)
}
