package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/notify"
	"github.com/tailwater-cdc/tailwater/internal/pipeline"
	"github.com/tailwater-cdc/tailwater/internal/state"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Check tests every prerequisite and returns all findings. It changes nothing. Its error, which comes with the
// findings, is a *config.Error if the rules do not fit the source.
func (l *Local) Check(ctx context.Context) ([]cdc.Finding, error) {
	return l.CheckConfig(ctx, l.Config())
}

// CheckConfig is Check for a configuration that is not in force yet.
func (l *Local) CheckConfig(ctx context.Context, cfg *config.Config) ([]cdc.Finding, error) {
	findings := []cdc.Finding{}
	store, err := l.existing(ctx)
	if err != nil && cfg.State.URL != "" {
		findings = append(findings, cdc.Finding{Subject: "state", Problem: err.Error(), Remedy: "correct state.url, or start its server"})
		err = nil
	}
	if err == nil {
		err = writable(cfg.State.Dir)
	}
	if err != nil {
		findings = append(findings, cdc.Finding{Subject: "state", Problem: err.Error(), Remedy: "set state.dir to a folder that this user can write"})
	}
	sourceFindings, ruleErr := l.checkSource(ctx, cfg, store)
	findings = append(findings, sourceFindings...)
	if destination, err := l.readOnlySink(ctx, cfg, store); err != nil {
		findings = append(findings, cdc.Finding{Subject: "destination", Problem: err.Error(), Remedy: "correct the destination's settings"})
	} else {
		findings = append(findings, destination.Check(ctx)...)
		ruleErr = errors.Join(ruleErr, destination.Close())
	}
	if !notify.NewSettings(cfg).TellsOfWaiting() && changesCanWait(cfg) {
		findings = append(findings, cdc.Finding{Subject: "notify", Warning: true,
			Problem: "schema changes can wait for approval, and nobody would be told",
			Remedy:  "add a slack, email or webhook target under `notify`"})
	}
	return findings, ruleErr
}

func (l *Local) checkSource(ctx context.Context, cfg *config.Config, store *state.Store) ([]cdc.Finding, error) {
	source, err := l.connectors.Source(ctx, cfg, pipeline.SourceOptions(cfg, pipelineID(store), l.log))
	if err != nil {
		return []cdc.Finding{{Subject: "source", Problem: err.Error(), Remedy: "correct source.url or source.password, or start the server"}}, nil
	}
	defer func() { _ = source.Close() }() // it has only been read
	findings := source.Check(ctx, cfg.Selection().Selects)
	var known []state.Table
	if store != nil {
		if known, err = store.Tables(ctx); err != nil {
			return findings, err
		}
	}
	warnings, err := pipeline.CheckRules(ctx, cfg, source, known)
	return append(findings, warnings...), err
}

// writable tries to write in a folder, or in the nearest one above it that exists.
func writable(dir string) error {
	existing := dir
	for _, err := os.Stat(existing); errors.Is(err, os.ErrNotExist) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	probe, err := os.CreateTemp(existing, ".tailwater-check-*")
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("%s cannot be written: %w", dir, pathErr.Err)
	}
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func changesCanWait(cfg *config.Config) bool {
	waits := func(mode schema.Mode, backfill schema.BackfillMode, haltOn []schema.ChangeKind, initial config.Initial) bool {
		return mode != "" && mode != schema.ModeAll || backfill == schema.BackfillNever || len(haltOn) > 0 || initial == config.InitialReview
	}
	for _, rule := range cfg.Tables.Rules {
		if waits(rule.Mode, rule.Backfill, rule.HaltOn, rule.Initial) {
			return true
		}
	}
	return waits(cfg.Schema.Mode, cfg.Schema.Backfill, cfg.Schema.HaltOn, cfg.Schema.Initial) ||
		cfg.Backfill.ApproveAbove != (config.Threshold{}) || cfg.Source.OnGap == config.OnGapHalt
}

// CheckFirstStart fails if a pipeline that has never been started lacks a prerequisite, before anything is created.
func (l *Local) CheckFirstStart(ctx context.Context) error {
	store, err := l.existing(ctx)
	if err != nil {
		return err
	}
	if store != nil {
		if progress, err := store.Progress(ctx); err != nil || progress.Checkpoint != nil {
			return err
		}
	}
	findings, err := l.Check(ctx)
	if blocking := pipeline.Blocking(findings); blocking != nil {
		return blocking
	}
	return err
}
