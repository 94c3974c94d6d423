// Package console serves the pages. Each is a Go file with its routes and a template in templates/pages. Texts are
// written in English in place, and ja/*.json translates them.
package console

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/ops"
	"github.com/tailwater-cdc/tailwater/internal/server/access"
	"github.com/tailwater-cdc/tailwater/internal/server/monitor"
	"github.com/tailwater-cdc/tailwater/internal/server/route"
)

//go:embed templates assets ja
var files embed.FS

// section is an entry of the navigation.
type section struct {
	Path  string
	Label text
	Icon  string // a symbol of templates/icons.html
	Key   string // opens it when typed after g
}

func sections() []section {
	return []section{
		{"/", text("Overview"), "overview", "o"},
		{"/changes", text("Changes"), "changes", "c"},
		{"/catalog", text("Catalog"), "catalog", "a"},
		{"/history", text("History"), "history", "h"},
	}
}

// Console is the pages of one pipeline.
type Console struct {
	operations *ops.Local
	monitor    *monitor.Monitor
	gate       *access.Gate
	base       string // the path of the public URL, which starts every link
	log        *zap.Logger
	assets     assets
	words      map[config.Language]words
	templates  map[config.Language]map[string]*template.Template
}

// New prepares the templates in every language.
func New(operations *ops.Local, monitor *monitor.Monitor, gate *access.Gate, base string, log *zap.Logger) (c *Console, err error) {
	c = &Console{operations: operations, monitor: monitor, gate: gate, base: base, log: log,
		templates: map[config.Language]map[string]*template.Template{}}
	if c.assets, err = loadAssets(); err != nil {
		return nil, err
	}
	if c.words, err = loadWords(); err != nil {
		return nil, err
	}
	for language, words := range c.words {
		if c.templates[language], err = c.parse(words); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Routes returns the console's part of the routing table.
func (c *Console) Routes() []route.Route {
	return slices.Concat(
		c.assets.routes(),
		c.sessionRoutes(),
		c.overviewRoutes(),
		c.changeRoutes(),
		c.tableRoutes(),
		c.historyRoutes(),
		c.catalogRoutes(),
	)
}

func (c *Console) parse(w words) (map[string]*template.Template, error) {
	shared, err := template.New("").Funcs(template.FuncMap{
		"t": w.translate, "n": w.counted, "explain": w.explain, "label": w.label, "duration": w.duration, "ago": w.ago,
		"seconds": w.seconds, "name": visible, "number": number, "bytes": byteSize, "stamp": stamp, "utc": utc, "code": code,
		"path": c.link, "tablePath": c.tableLink, "asset": c.assetLink, "sections": sections,
	}).ParseFS(files, "templates/*.html")
	if err != nil {
		return nil, err
	}
	paths, err := fs.Glob(files, "templates/pages/*.html")
	pages := map[string]*template.Template{}
	for _, file := range paths {
		clone, err := shared.Clone()
		if err != nil {
			return nil, err
		}
		if pages[strings.TrimSuffix(path.Base(file), ".html")], err = clone.ParseFS(files, file); err != nil {
			return nil, err
		}
	}
	return pages, err
}

// page is what a handler says of its answer.
type page struct {
	Template string // a file of templates/pages, which defines "title" and "content"
	Section  string // the Path of the section to mark
	Live     bool   // the script keeps it current
	Problem  *route.Problem
}

// frame is what a template is executed with.
type frame[T any] struct {
	page
	Data     T
	Identity access.Identity
	Pipeline ops.Status // empty for someone who may not view it
	Route    [2]string  // the kinds of source and destination
	Language config.Language
	Theme    string
	Here     string // the request's path and query, without the base
	Done     text   // what the previous request did
}

// May reports whether the viewer has a role.
func (f frame[T]) May(role config.Role) bool { return f.Identity.May(role) }

func render[T any](c *Console, w http.ResponseWriter, r *http.Request, p page, data T) error {
	f := frame[T]{page: p, Data: data, Identity: access.Of(r), Language: languageOf(r), Theme: themeOf(r),
		Here: withQuery(r, "done", ""), Done: confirmation(r.URL.Query().Get("done"))}
	if f.May(config.Viewer) {
		f.Pipeline, _ = c.monitor.Status(r.Context()) // an error page must be shown even without it
		f.Route = routeOf(c.operations.Config())
	}
	var body bytes.Buffer
	if err := c.templates[f.Language][p.Template].ExecuteTemplate(&body, "layout", f); err != nil {
		return fmt.Errorf("render %s: %w", p.Template, err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if p.Problem != nil {
		w.WriteHeader(p.Problem.Code.Status())
	}
	_, _ = body.WriteTo(w) // a client that has left cannot be told
	return nil
}

func routeOf(cfg *config.Config) [2]string {
	kinds := [2]string{"MySQL", "Iceberg"}
	if cfg.Source.Engine() == config.EnginePostgres {
		kinds[0] = "PostgreSQL"
	}
	if cfg.Destination.BigQuery != nil {
		kinds[1] = "BigQuery"
	}
	return kinds
}

// WriteProblem answers with an error page, or sends someone unknown to sign in.
func (c *Console) WriteProblem(w http.ResponseWriter, r *http.Request, problem *route.Problem) {
	if problem.Code == route.Unauthenticated {
		c.askToSignIn(w, r)
		return
	}
	if err := render(c, w, r, page{Template: "error", Problem: problem}, headline(problem.Code)); err != nil {
		http.Error(w, problem.Message, problem.Code.Status())
	}
}

func headline(code route.Code) text {
	switch code {
	case route.NotFound:
		return text("Not found")
	case route.Forbidden, route.CrossOrigin:
		return text("Not allowed")
	case route.Failed, route.TimedOut, route.Busy:
		return text("Something went wrong")
	}
	return text("That request cannot be carried out")
}

// confirmation turns the key that a redirect carries into a sentence, so that a link cannot put words on a page.
func confirmation(done string) text {
	switch done {
	case "approve":
		return text("Approved.")
	case "reject":
		return text("Rejected. It can still be approved later.")
	case string(ops.Pause):
		return text("Paused. Changes wait in the spool.")
	case string(ops.Resume):
		return text("Resumed.")
	case string(ops.Backfill):
		return text("A backfill was requested.")
	case string(ops.CancelBackfill):
		return text("The backfill was cancelled.")
	case string(route.Queued):
		return text("The daemon is busy. The request is stored and will be carried out.")
	case "saved":
		return text("Saved.")
	}
	return ""
}
