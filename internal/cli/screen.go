package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"github.com/tailwater-cdc/tailwater/internal/ops"
)

// screen is standard error, which log lines share with progress bars.
type screen struct {
	file     *os.File
	terminal bool

	mu sync.Mutex
	to io.Writer // the file, or the bars that are drawn on it
}

func newScreen(file *os.File) *screen {
	return &screen{file: file, to: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (s *screen) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.to.Write(line)
}

func (s *screen) redirect(to io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.to = to
}

func (s *screen) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s, plain(fmt.Sprintf(format, args...), "\n")) // there is nowhere else to complain
}

func newLogger(to *screen, level, format string) (*zap.Logger, error) {
	least, err := zapcore.ParseLevel(strings.ToLower(level))
	if err != nil {
		return nil, usage("--log-level must be debug, info, warn or error")
	}
	settings := zap.NewProductionEncoderConfig()
	settings.TimeKey, settings.EncodeTime, settings.EncodeDuration = "time", zapcore.RFC3339NanoTimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(settings)
	switch format = strings.ToLower(format); {
	case format == "text" || format == "auto" && to.terminal:
		settings.EncodeTime, settings.EncodeLevel = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalLevelEncoder
		settings.ConsoleSeparator = " "
		encoder = zapcore.NewConsoleEncoder(settings)
	case format != "json" && format != "auto":
		return nil, usage("--log-format must be text, json or auto")
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(to), least)), nil
}

// showProgress draws a bar for each running copy, on a terminal, until the returned function is called.
func (s *screen) showProgress(ctx context.Context, pipeline operations) (stop func()) {
	if !s.terminal {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		bars := &progressBars{screen: s, bars: map[string]*mpb.Bar{}}
		defer bars.show(nil)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if status, err := pipeline.Status(ctx); err == nil {
				bars.show(status.Tables)
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

type progressBars struct {
	screen *screen
	area   *mpb.Progress // nil while there is no bar
	bars   map[string]*mpb.Bar
}

func (p *progressBars) show(tables []ops.TableStatus) {
	running := map[string]bool{}
	for _, t := range tables {
		if t.Backfill == nil || t.Backfill.Rows == 0 {
			continue
		}
		running[t.Table] = true
		bar := p.bar(t.Table)
		bar.SetTotal(t.Backfill.EstimatedRows+1, false) // it is done when it is swapped in, not when it is full
		bar.SetCurrent(t.Backfill.Rows)
	}
	for name, bar := range p.bars {
		if !running[name] {
			bar.Abort(true)
			delete(p.bars, name)
		}
	}
	if p.area != nil && len(p.bars) == 0 {
		p.screen.redirect(p.screen.file)
		p.area.Wait()
		p.area = nil
	}
}

func (p *progressBars) bar(table string) *mpb.Bar {
	if p.area == nil {
		p.area = mpb.New(mpb.WithOutput(p.screen.file), mpb.WithWidth(40))
		p.screen.redirect(p.area)
	}
	if p.bars[table] == nil {
		p.bars[table] = p.area.AddBar(0, mpb.PrependDecorators(decor.Name(plain(table, ""), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Percentage(decor.WCSyncSpace), decor.CurrentNoUnit("%d rows", decor.WCSyncSpace)))
	}
	return p.bars[table]
}
