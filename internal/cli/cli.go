// Package cli is the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/ops"
	"github.com/tailwater-cdc/tailwater/internal/pipeline"
)

// The exit codes.
const (
	exitFailure   = 1
	exitUsage     = 2
	exitAttention = 3
)

const defaultConfig = "tailwater.yaml"

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// attention says that the command did its work, and that something needs a person.
type attention struct{ error }

// app is what the commands of one invocation share.
type app struct {
	version    string
	connectors pipeline.Connectors
	out        io.Writer
	screen     *screen

	configPath string
	sourceURL  string
	serverURL  string
	token      string
	logLevel   string
	logFormat  string
	json       bool

	started bool // the command line was understood
	log     *zap.Logger
	opened  *ops.Local
}

// Main runs one command and returns its exit code.
func Main(ctx context.Context, args []string, version string, connectors pipeline.Connectors) int {
	a := &app{version: version, connectors: connectors, out: os.Stdout, screen: newScreen(os.Stderr)}
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.opened != nil {
		err = errors.Join(err, a.opened.Close())
	}
	if err == nil {
		return 0
	}
	if errors.Is(err, ops.ErrQueued) {
		a.screen.say("tailwater: %v", err)
		return 0
	}
	a.screen.say("tailwater: %v", err)
	_, badUsage := errors.AsType[usageError](err)
	_, badConfig := errors.AsType[*config.Error](err)
	_, needsPerson := errors.AsType[attention](err)
	switch {
	case badUsage || !a.started:
		a.screen.say("See `%s --help`.", command.CommandPath())
		return exitUsage
	case badConfig:
		return exitUsage
	case needsPerson:
		return exitAttention
	}
	return exitFailure
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "tailwater",
		Short:         "Keep Iceberg or BigQuery tables equal to a MySQL, MariaDB or PostgreSQL database",
		Version:       a.version,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			a.log, err = newLogger(a.screen, a.logLevel, a.logFormat)
			a.started = true
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configPath, "config", "c", "", "the configuration `file` (default $TAILWATER_CONFIG, then ./"+defaultConfig+")")
	flags.StringVar(&a.sourceURL, "source", "", "the source's `URL`, in place of source.url; no file is needed then")
	flags.StringVar(&a.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&a.logFormat, "log-format", "auto", "text or json; auto is text on a terminal")
	a.addRemoteFlags(root)
	root.AddCommand(a.runCommand(), a.syncCommand(), a.statusCommand(), a.peekCommand(), a.verifyCommand(), a.initCommand(), a.checkCommand(),
		a.planCommand(), a.changesCommand(), a.historyCommand(), a.backfillCommand(), a.pauseCommand(), a.resumeCommand(),
		a.catalogCommand(), a.maintainCommand(), a.stateCommand(), a.notifyCommand(), a.teardownCommand(), a.versionCommand())
	return root
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usage("%s needs a subcommand", use) }}
	command.AddCommand(commands...)
	return command
}

func (a *app) printsData(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) file() string {
	return cmp.Or(a.configPath, os.Getenv("TAILWATER_CONFIG"), defaultConfig)
}

// load reads the configuration. Without a file, --source is enough; and a command that only needs the state finds
// the pipeline that `run --source` started in this folder.
func (a *app) load() (*config.Config, error) {
	path, source := a.file(), a.sourceURL
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && a.configPath == "" && os.Getenv("TAILWATER_CONFIG") == "" {
		if source = cmp.Or(source, rememberedSource()); source != "" {
			path = ""
		}
	}
	return config.Load(path, config.Overrides{SourceURL: source})
}

// local returns the operations on the configured pipeline.
func (a *app) local() (*ops.Local, error) {
	if a.opened == nil {
		cfg, err := a.load()
		if err != nil {
			return nil, err
		}
		if os.Getenv("GOMEMLIMIT") == "" { // the rest is for the program itself and memory outside Go's heap
			debug.SetMemoryLimit(int64(cfg.MemoryLimit) * 3 / 4)
		}
		a.opened = ops.NewLocal(cfg, a.connectors, a.log)
	}
	return a.opened, nil
}

// operations is what the commands need of a pipeline, be it local or behind a daemon's API.
type operations interface {
	catalogOperations
	Status(ctx context.Context) (ops.Status, error)
	Sync(ctx context.Context) (ops.Status, error)
	Changes(ctx context.Context, all bool) ([]ops.Change, error)
	Decide(ctx context.Context, decision ops.Decision) ([]ops.Change, error)
	History(ctx context.Context, query ops.HistoryQuery) ([]ops.Revision, error)
	Revision(ctx context.Context, number int64) (ops.Revision, error)
	Act(ctx context.Context, action ops.Action) ([]string, error)
	Maintain(ctx context.Context, upkeep ops.Upkeep) error
	Verify(ctx context.Context, comparison ops.Comparison) (ops.Verification, error)
}

// onPipeline makes a command's body of a function that needs the operations.
func (a *app) onPipeline(run func(context.Context, operations, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		switch remote, err := a.remote(); {
		case err != nil:
			return err
		case remote != nil:
			return run(command.Context(), remote, args)
		}
		return a.onLocal(func(ctx context.Context, local *ops.Local, args []string) error { return run(ctx, local, args) })(command, args)
	}
}

// onLocal is onPipeline for a command that needs the configuration, the source or the destination at hand.
func (a *app) onLocal(run func(context.Context, *ops.Local, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if a.serverURL != "" {
			return usage("`%s` needs the configuration at hand, and cannot work through --server", command.CommandPath())
		}
		local, err := a.local()
		if err != nil {
			return err
		}
		return run(command.Context(), local, args)
	}
}

// operator names the person at the keyboard, for the history.
func operator() string {
	if current, err := user.Current(); err == nil {
		return cmp.Or(os.Getenv("SUDO_USER"), current.Username)
	}
	return cmp.Or(os.Getenv("USER"), "operator")
}
