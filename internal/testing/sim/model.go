package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/state"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsink"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// model sees every commit of the source, the destination and the state, and holds them to the promises. What is right
// it takes from the source's history alone; the engine's records only excuse what `status` would own up to.
// It is safe for concurrent use, and calls nothing that has a lock.
type model struct {
	fail       context.CancelCauseFunc
	log        *zap.Logger
	dialect    memsource.Dialect
	fixedNames bool

	mu            sync.Mutex
	cfg           *config.Config // of the latest process
	tracks        map[string]*track
	commits       int
	health        state.Health
	answers       map[int64]answer
	goals         map[int64]goal // of the syncs that have no answer yet
	refusing      bool
	failedOver    bool
	renamed       bool      // a table has been, so that a name may not say which is meant
	refusedAt     time.Time // when it last was refusing
	interruptedAt time.Time
	hashes        hashes
	privacy       privacy
	cuts          cutModel

	reorderedFrom, reorderedTo int // the commits that failovers may last have put in another order

	whole map[string]*memsink.Snapshot // each destination table with its kept rows, histories too
	// These say what has happened to any table so far.
	everFiltered, everHid, everLapsed, relabelled bool
	everWaited                                    bool // for a decision
	droppedByHand                                 bool // so that there was no table to set aside with its history
	keptUndone                                    bool // someone has rolled back or changed a table that keeps its past
}

type answer struct {
	state.Answer
	at time.Time
}

// track is all that the model knows of one table name.
type track struct {
	name    string
	named   []version       // all that have had the name
	history []version       // those that the destination table may show, which a rename that is followed brings along
	reused  map[string]bool // names that have stood for more than one column, or went away and came back
	had     map[string]bool // every column name so far
	slow    bool            // a long transaction has touched it
	altered bool            // its key or a type has changed, so rows may not fit

	standing
	displaced *standing // the kept table whose name a renamed one has taken
}

// standing is the part of a track that goes along with a rename.
type standing struct {
	destination *memsink.Snapshot
	at          string // the name that the destination has it under
	removable   bool   // a person has asked for that, or for a rename onto it
	deceived    bool   // it shows a false constant, which no sample could have caught
	foreign     bool   // another program has written to it since its rows were last all replaced
	tested      []tested
	testing     []tested          // by the last attempt
	renewed     []schema.ColumnID // the columns that a copy has read or derived since it was last equal
	copied      rung              // by its last copy
	floor       int               // the earliest version that the destination may stand at
	reached     int               // it is known to have every change up to this version
	whole       int               // it was equal to this version, cascades included
	tampered    bool              // someone else has changed it since its last copy
	forked      bool              // a failover has lost commits of it, which a copy without a log may show
	lapsed      bool              // it went on without a copy that it needed
	spared      map[schema.ColumnID]bool

	record   *follow.Table
	activity state.Activity
	causes   causes
	// attempt is the last that it began, when it had had so many copies.
	attempt       *follow.Attempt
	attemptCopies int
	everHashed    bool
	startedEmpty  bool // its first copy was declined
	// These are as they were when it was last found equal.
	kept       follow.Keep
	exactSince time.Time
	swappedAt  time.Time
}

// version is a table after a commit that touched it.
type version struct {
	*memsource.Table // nil if there is none of that name
	commit           int
	at, visibleAt    time.Time
	logged, cascaded bool
	late, truncated  bool
	migration, stale bool
	wrote            [][]string
	replaced         [][]string // rows that a cascade changed, which show until it is traced
}

func newModel(fail context.CancelCauseFunc, log *zap.Logger, dialect memsource.Dialect, fixedNames bool) *model {
	return &model{fail: fail, log: log, dialect: dialect, fixedNames: fixedNames, tracks: map[string]*track{},
		answers: map[int64]answer{}, goals: map[int64]goal{}, whole: map[string]*memsink.Snapshot{}, privacy: newPrivacy(), cuts: newCutModel()}
}

func (m *model) violate(promise, format string, arguments ...any) {
	m.log.Error("the promise is broken that " + promise)
	m.fail(&Violation{promise, fmt.Sprintf(format, arguments...)})
}

func (m *model) track(name string) *track {
	if m.tracks[name] == nil {
		m.tracks[name] = &track{name: name, reused: map[string]bool{}, had: map[string]bool{}, standing: standing{spared: map[schema.ColumnID]bool{}}}
	}
	return m.tracks[name]
}

// source returns the table as the source has it now, or nil.
func (t *track) source() *memsource.Table {
	if len(t.history) == 0 {
		return nil
	}
	return t.history[len(t.history)-1].Table
}

func (t *track) shows(column string) bool {
	return t.destination != nil && slices.ContainsFunc(t.destination.Shape.Columns, func(c sink.Column) bool { return c.Name == column })
}

func (m *model) start(cfg *config.Config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cfg = cfg
	for _, rule := range cfg.Tables.Rules {
		m.everFiltered, m.everHid = m.everFiltered || rule.Where != nil, m.everHid || rule.ExcludeColumns != nil || rule.HashColumns != nil
	}
	m.hashes.addKey(cfg.HashKey)
	m.restartPrivacy()
}

func (m *model) sourceCommit(c memsource.Commit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.commits++
	if c.Migration {
		m.noteRename(c)
	}
	for _, name := range c.Touched {
		t := m.track(name)
		v := version{Table: c.After[name], commit: m.commits, at: c.At, visibleAt: c.VisibleAt,
			logged: slices.Contains(c.Logged, name), cascaded: slices.Contains(c.Cascaded, name), replaced: c.Replaced[name], wrote: c.Wrote[name],
			truncated: slices.Contains(c.Truncated, name), migration: c.Migration, stale: c.Stale}
		if c.Migration && v.Table != nil {
			t.noteShape(v.Table)
		}
		v.late = slices.ContainsFunc(newsOf(t.source(), v.Table), func(u memsource.Unlogged) bool { return u.Late })
		m.noteCauses(t, c, v)
		t.named, t.history, t.slow = append(t.named, v), append(t.history, v), t.slow || c.Slow
		if v.Table != nil {
			m.privacy.learn(v.Table)
		}
	}
	if c.Migration && len(c.Touched) > 1 {
		m.track(c.Touched[1]).inheritNames(m.track(c.Touched[0]))
	}
}

func (t *track) noteShape(now *memsource.Table) {
	before := &memsource.Table{}
	for _, v := range t.history {
		if v.Table != nil {
			before = v.Table
		}
	}
	for _, c := range now.Columns {
		at := before.Find(c.Name)
		same := at >= 0 && (before.ID != now.ID || before.Columns[at].Serial == c.Serial)
		t.reused[c.Name] = t.reused[c.Name] || t.had[c.Name] && !same
		t.had[c.Name] = true
		t.altered = t.altered || at >= 0 && before.Columns[at].Type != c.Type
	}
	t.altered = t.altered || before.ID != 0 && (!now.Continues(before) || len(now.Unlogged) != len(before.Unlogged)) || len(before.Columns) > 0 && !slices.Equal(before.Columns, now.Columns)
}

// failOver forgets the last commits, which are lost. Those before may be read in any order, and so count as made now.
func (m *model) failOver(lost, commits int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.commits -= lost
	clear(m.goals)
	m.failedOver = true
	if settled := m.commits - commits; settled >= m.reorderedTo { // or else the last failover's order decides which are retained
		m.reorderedFrom = settled
	}
	m.reorderedTo = m.commits
	for _, t := range m.tracks {
		before := len(t.history)
		isLost := func(v version) bool { return v.commit > m.commits }
		t.named, t.history = slices.DeleteFunc(t.named, isLost), slices.DeleteFunc(t.history, isLost)
		if last := len(t.history) - 1; last+1 < before {
			t.floor, t.reached, t.whole = min(t.floor, last), min(t.reached, last), min(t.whole, last)
			t.forked = true
		}
		for _, versions := range [][]version{t.named, t.history} {
			for i := range versions {
				if v := &versions[i]; v.commit > m.reorderedFrom {
					v.at = time.Now()
				}
			}
		}
	}
}

func (m *model) destinationCommit(name schema.Name, committed *memsink.Snapshot, swapped bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pastCommit(name.Table, committed); isPast(name.Table) {
		return
	}
	committed = liveRows(committed)
	if kept := m.track(name.Table).displaced; kept != nil && kept.destination != nil && kept.at == name.Table {
		kept.destination = committed // its last commit was on its way when another table took its name
		return
	}
	t := m.writerOf(name.Table)
	if m.log.Core().Enabled(zap.DebugLevel) {
		m.log.Debug("=== commit", zap.String("table", t.name), zap.Bool("swap", swapped), zap.String("rows", m.spellDestination(committed)))
	}
	if swapped {
		m.checkSwap(t, committed)
	}
	t.deceived = t.causes.unsampled && m.showsFalse(committed)
	if t.destination, t.at = committed, name.Table; swapped {
		maps.DeleteFunc(t.spared, func(id schema.ColumnID, _ bool) bool {
			return t.copied >= readsEverything || slices.Contains(committed.Plan.Read, id)
		})
		if !t.record.Gone || t.copied >= readsEverything {
			t.tested = t.testing
		}
		t.tampered, t.lapsed = false, t.record.Copy != nil && t.record.Copy.Empty || t.lapsed && t.record.Gone
		t.spareUnlogged()
	}
	if t.lapsed || t.tampered || t.deceived || t.forked && t.record.Rules.Replace {
		return
	}
	if at := m.find(t, t.floor); at >= 0 {
		t.floor = at
		return
	}
	if t.lateSince(t.whole) || t.cascadesSince(t.whole) && m.rowsFrom(t, t.whole) {
		return
	}
	if at := m.find(t, 0); at >= 0 {
		m.violate("a table never goes back", "%s stood at version %d, and now stands at %d", t.name, t.floor, at)
	} else {
		m.violate("readers see a table whole", "%s is as of no commit\n%s", t.name, m.spell(t, t.floor))
	}
}

func (m *model) tamper(name schema.Name, left *memsink.Snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.whole[name.Table] = left
	m.droppedByHand = m.droppedByHand || left == nil
	m.keptUndone = m.keptUndone || left != nil && slices.ContainsFunc(left.Shape.Columns, func(c sink.Column) bool { return c.Role != "" })
	if s := m.standingAt(name.Table); s != nil {
		s.destination, s.tampered, m.interruptedAt = liveRows(left), true, time.Now()
	}
}

func (m *model) saved(update state.Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if update.Journal != nil {
		m.noteDecisions(update)
	}
	m.savedCuts(update)
	m.followRenames(update.Tables)
	for _, table := range update.Tables {
		t, r := m.track(table.Record.Name.Table), table.Record
		m.checkCause(t, r)
		m.everLapsed = m.everLapsed || r.Lapses > 0
		m.relabelled = m.relabelled || r.Scope != nil && slices.ContainsFunc(r.Scope.Steps, func(step follow.Step) bool { return step.Labels != nil })
		t.record, t.lapsed = r, t.lapsed || r.Lapses > 0
		if r.Attempt() != nil {
			t.testing = testedBy(r)
		}
		t.everHashed = t.everHashed || len(r.Rules.Hashed) > 0
		t.startedEmpty = t.startedEmpty || r.Copy != nil && r.Copy.Empty
		m.everWaited = m.everWaited || len(t.undecided()) > 0
		for _, c := range t.undecided() { // a log in another order may show a column come and go
			if c.Kind == schema.ColumnRetyped && r.Copy != nil && !sink.Widens(c.After.Type, c.Before.Type) && c.After.Type.Kind == schema.String {
				t.causes.rung = max(t.causes.rung, readsEverything) // the spool may come to hold a row that the copy's shape cannot
			}
			t.reused[c.After.Name] = t.reused[c.After.Name] || m.failedOver && c.Kind == schema.ColumnAdded && t.shows(c.After.Name)
		}
		if !moves(t.status()) { // a sync may be done with it now, whatever comes before the answer
			for _, g := range m.goals {
				delete(g, t)
			}
		}
		t.spareIncomplete()
		m.notePrivacy(r, true)
		if r.Refusal != nil && strings.Contains(r.Refusal.Reason.String(), errInjected.Error()) {
			m.violate("a failed read is no refusal", "%s: %s", t.name, r.Refusal.Reason)
		}
	}
	for _, activity := range update.Activity {
		m.track(activity.Table.Table).activity = activity
	}
	for _, name := range update.Forget {
		t := m.track(name.Table)
		t.record, t.activity = nil, state.Activity{}
	}
	if update.Health != nil {
		m.health = *update.Health
	}
	for _, given := range update.Answers {
		m.answers[given.Request] = answer{given, time.Now()}
		m.checkGoal(given)
	}
	for _, t := range m.tracks {
		m.checkSyncedThrough(t)
	}
}

// spareIncomplete takes the columns out of the comparison that the record says may lack values, until the next copy.
func (t *track) spareIncomplete() {
	r := t.record
	t.spareUnlogged()
	for _, id := range r.Incomplete {
		t.spared[id] = true
		t.lapsed = t.lapsed || slices.Contains(r.AcceptedKey, id)
	}
	if r.Refusal != nil && r.Refusal.RowsPassed {
		for _, c := range r.Source.Columns {
			_, written := r.Written.Column(c.ID)
			t.spared[c.ID] = t.spared[c.ID] || !written
		}
	}
}

// spareUnlogged spares the columns that were rewritten by a type change which waits: they flow on as they were.
func (t *track) spareUnlogged() {
	for _, c := range t.record.Open {
		waits := c.Status == follow.Pending || c.Status == follow.Rejected
		if waits && c.Kind == schema.ColumnRetyped && slices.Contains(t.record.Unlogged, c.After.ID) {
			t.spared[c.After.ID], t.lapsed = true, t.lapsed || slices.Contains(t.record.AcceptedKey, c.After.ID)
		}
	}
}

func (m *model) checkSyncedThrough(t *track) {
	if t.record == nil || t.record.Live == nil || t.destination == nil || t.lapsed || t.tampered || t.deceived || t.lateSince(t.whole) {
		return
	}
	through := t.activity.BehindSince
	if through.IsZero() {
		through = m.health.ReadThrough
	}
	for i := len(t.history) - 1; i > t.reached; i-- {
		v := t.history[i]
		if !v.logged || !v.at.Before(through) || t.record.Rules.Replace && !v.visibleAt.Before(through) {
			continue
		}
		if !m.reaches(t, i) {
			m.violate("synced_through passes no change that is missing", "%s is said to be synced through %s, and lacks a commit of %s\n%s",
				t.name, through.Format(time.TimeOnly+".000"), v.at.UTC().Format(time.TimeOnly+".000"), m.spell(t, i))
		}
		return
	}
}

// reaches reports whether the destination has every change up to a version.
func (m *model) reaches(t *track, i int) bool {
	if t.destination == nil {
		return false
	}
	if i > t.reached && m.find(t, i) < 0 && (!t.cascadesSince(t.whole) || !m.rowsFrom(t, i)) {
		return false
	}
	t.reached = max(t.reached, i)
	return true
}

func (t *track) cascadesSince(i int) bool {
	return slices.ContainsFunc(t.history[min(i+1, len(t.history)):], func(v version) bool { return v.cascaded })
}

// lateSince reports whether the source has told of a change only after later rows, so that the table was as of no commit.
func (t *track) lateSince(i int) bool {
	return slices.ContainsFunc(t.history[min(i+1, len(t.history)):], func(v version) bool { return v.late })
}

func (m *model) answer(id int64) (answer, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	given, ok := m.answers[id]
	return given, ok
}

func (m *model) refuse(refusing bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusing {
		m.refusedAt = time.Now()
	}
	m.refusing = refusing
}

// interrupt notes damage that makes calls fail.
func (m *model) interrupt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.interruptedAt = time.Now()
}

func (m *model) interruptedSince(t time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.interruptedAt.After(t)
}
