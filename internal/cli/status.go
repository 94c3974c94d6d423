package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/tailwater-cdc/tailwater/internal/ops"
)

func (a *app) statusCommand() *cobra.Command {
	return a.printsData(&cobra.Command{Use: "status", Short: "Show how each table is doing", Args: cobra.NoArgs,
		RunE: a.onPipeline(func(ctx context.Context, pipeline operations, _ []string) error {
			status, err := pipeline.Status(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.out, status)
			}
			a.printStatus(status)
			return nil
		})})
}

func (a *app) printStatus(status ops.Status) {
	switch {
	case status.ID == "":
		a.printf("Pipeline %s has not been started yet.", status.Name)
		return
	case status.Running && status.Trouble != "":
		a.printf("Pipeline %s cannot read the log: %s", status.Name, status.Trouble)
	case status.Running:
		a.printf("Pipeline %s is running.", status.Name)
	default:
		a.printf("Pipeline %s is not running.", status.Name)
	}
	var rows [][]string
	for _, t := range status.Tables {
		size, through := "-", "-"
		if t.Rows != nil {
			size = strconv.FormatInt(*t.Rows, 10)
		}
		if t.SyncedThrough != nil {
			through = timeText(*t.SyncedThrough)
		}
		rows = append(rows, []string{t.Table, string(t.Status), size, through, strings.Join(tableNotes(t), "; ")})
	}
	a.printTable([]string{"TABLE", "STATUS", "ROWS", "SYNCED THROUGH", "NOTES"}, rows)
	a.printWaiting(status)
}

func tableNotes(t ops.TableStatus) []string {
	var notes []string
	if b := t.Backfill; b != nil && b.Rows > 0 {
		note := fmt.Sprintf("%d of about %d rows copied", b.Rows, b.EstimatedRows)
		if b.SecondsLeft != nil {
			note += fmt.Sprintf(", %s left", time.Duration(*b.SecondsLeft)*time.Second)
		}
		notes = append(notes, note)
	}
	if t.Reason != "" {
		notes = append(notes, t.Reason)
	}
	for _, column := range slices.Sorted(maps.Keys(t.Substitutions)) {
		notes = append(notes, fmt.Sprintf("%s substituted in %s", count(t.Substitutions[column], "value"), column))
	}
	if t.BytesBilled > 0 {
		notes = append(notes, bytesText(t.BytesBilled)+" billed")
	}
	return notes
}

func (a *app) printWaiting(status ops.Status) {
	if status.ChangesWaiting > 0 {
		a.printf("Waiting for a decision: %s. See `tailwater changes list`.", count(int64(status.ChangesWaiting), "change"))
	}
}

func (a *app) peekCommand() *cobra.Command {
	var limit int
	command := &cobra.Command{Use: "peek SCHEMA.TABLE", Short: "Print rows of a destination table", Args: cobra.ExactArgs(1),
		RunE: a.onLocal(func(ctx context.Context, local *ops.Local, args []string) error {
			if limit < 1 {
				return usage("--limit must be at least 1")
			}
			sample, err := local.Peek(ctx, args[0], limit)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.out, sampleObjects(sample))
			}
			a.printSample(sample)
			return nil
		})}
	command.Flags().IntVarP(&limit, "limit", "n", 20, "print at most this many `rows`")
	return a.printsData(command)
}

// sampleObjects makes one object of each row, with its columns in the table's order.
func sampleObjects(sample ops.Sample) []json.RawMessage {
	objects := []json.RawMessage{}
	for _, row := range sample.Rows {
		members := make([][]byte, len(row))
		for i, value := range row {
			name, _ := json.Marshal(sample.Columns[i]) // a string always encodes
			members[i] = slices.Concat(name, []byte(":"), value)
		}
		objects = append(objects, slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")))
	}
	return objects
}

func (a *app) printSample(sample ops.Sample) {
	const widest = 48
	rows := make([][]string, len(sample.Rows))
	for i, row := range sample.Rows {
		for _, value := range row {
			text := string(value)
			if text == "null" {
				text = "NULL"
			}
			_ = json.Unmarshal(value, &text) // only a string loses its quotes
			rows[i] = append(rows[i], runewidth.Truncate(text, widest, "…"))
		}
	}
	a.printTable(sample.Columns, rows)
}
