package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/ops"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{Use: "init", Short: "Write a starter configuration file", Args: cobra.NoArgs,
		Example: "  tailwater init --source mysql://cdc@db:3306/shop",
		RunE: func(*cobra.Command, []string) error {
			if a.sourceURL != "" {
				if _, err := config.Load("", config.Overrides{SourceURL: a.sourceURL}); err != nil {
					return err
				}
			}
			file, err := os.OpenFile(a.file(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists already and was left as it is; name another file with --config", a.file())
			}
			if err != nil {
				return err
			}
			_, err = file.Write(config.Starter(a.sourceURL))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			a.printf("Wrote %s. Look it over, then run `tailwater check`.", a.file())
			return nil
		}}
}

func (a *app) checkCommand() *cobra.Command {
	return a.printsData(&cobra.Command{Use: "check", Short: "Test every prerequisite, and give the remedy for each fault", Args: cobra.NoArgs,
		RunE: a.onLocal(func(ctx context.Context, local *ops.Local, _ []string) error {
			findings, err := local.Check(ctx)
			faults := a.printFindings(findings)
			if a.json {
				err = errors.Join(err, printJSON(a.out, findings))
			}
			switch {
			case err != nil:
				return err
			case faults > 0:
				return fmt.Errorf("%s to mend before the pipeline can run", count(faults, "fault"))
			case !a.json:
				a.printf("The pipeline can run.")
			}
			return nil
		})})
}

func (a *app) printFindings(findings []cdc.Finding) (faults int64) {
	for _, finding := range findings {
		label := "warning"
		if !finding.Warning {
			label = "FAULT"
			faults++
		}
		if !a.json {
			a.printf("%-8s%s: %s\n        remedy: %s", label, finding.Subject, finding.Problem, finding.Remedy)
		}
	}
	return faults
}

func (a *app) planCommand() *cobra.Command {
	return a.printsData(&cobra.Command{Use: "plan", Short: "Show what a start with this configuration would do", Args: cobra.NoArgs,
		RunE: a.onLocal(func(ctx context.Context, local *ops.Local, _ []string) error {
			plan, err := local.Plan(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.out, plan)
			}
			if len(plan.Settings) > 0 {
				a.printf("Edits since the last start:\n  %s\n", strings.Join(plan.Settings, "\n  "))
			}
			var rows [][]string
			for _, t := range plan.Tables {
				rows = append(rows, []string{t.Table, string(t.Status), copyText(ops.Change{Copy: t.Copy, CopySize: t.CopySize}),
					strings.Join(planNotes(t), "; ")})
			}
			a.printTable([]string{"TABLE", "WOULD BE", "COPY", "NOTES"}, rows)
			return nil
		})})
}

func planNotes(t ops.TablePlan) []string {
	notes := t.Changes
	if t.Reason != "" {
		notes = append(notes, t.Reason)
	}
	if len(t.Excluded) > 0 {
		notes = append(notes, "without "+strings.Join(t.Excluded, ", "))
	}
	if len(t.Hashed) > 0 {
		notes = append(notes, "hashing "+strings.Join(t.Hashed, ", "))
	}
	return notes
}

func (a *app) teardownCommand() *cobra.Command {
	var sure bool
	command := &cobra.Command{Use: "teardown", Short: "Remove what this pipeline created in the source", Args: cobra.NoArgs,
		Long: "Remove what this pipeline created in the source. The destination and the state stay.\n" +
			"If it had a replication slot, a later start copies every table again.",
		RunE: a.onLocal(func(ctx context.Context, local *ops.Local, _ []string) error {
			if !sure && a.screen.terminal && term.IsTerminal(int(os.Stdin.Fd())) {
				a.screen.say("A later start may have to copy every table again. Go on? [y/N]")
				answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
				if !strings.HasPrefix(strings.ToLower(answer), "y") {
					return errors.New("nothing was removed")
				}
			}
			removed, err := local.Teardown(ctx)
			for _, object := range removed {
				a.printf("Removed %s.", object)
			}
			if len(removed) == 0 && err == nil {
				a.printf("This pipeline has nothing in the source.")
			}
			return err
		})}
	command.Flags().BoolVarP(&sure, "yes", "y", false, "do not ask on a terminal")
	return command
}

func (a *app) versionCommand() *cobra.Command {
	return a.printsData(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return printJSON(a.out, struct {
					Version string `json:"version"`
					Go      string `json:"go"`
				}{a.version, runtime.Version()})
			}
			a.printf("tailwater %s (%s, %s/%s)", a.version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return nil
		}})
}
