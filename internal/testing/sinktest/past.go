package sinktest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// runPast tests what keeping the past asks of a destination. One whose writers cannot recall skips it all.
func runPast(t *testing.T, create func(t *testing.T) Destination) {
	tests := map[string]func(*Pipeline){
		"own columns": testOwnColumns, "recall": testRecall, "recall in a new shape": testRecallInNewShape,
		"recall in a swap": testRecallInSwap, "recall in a rebuild": testRecallInRebuild, "recall beside upkeep": testRecallBesideUpkeep,
		"history": testHistory, "from a table that is being written": testFromBusyTable, "every type as text": testEveryTypeAsText,
		"marks that the base lacks": testMarksThatTheBaseLacks, "commit after another": testCommitAfter,
		"align": testAlign, "align every type": testAlignEveryType, "align after a type change": testAlignAfterTypeChange,
	}
	for name, r := range keepings() {
		tests["plan "+name] = func(p *Pipeline) { testKeeping(p, r) }
	}
	for name, test := range tests {
		t.Run("past "+name, func(t *testing.T) { test(Start(t, create(t))) })
	}
}

var instant = schema.Type{Kind: schema.TimestampTZ}

// Own is the column with a role.
func Own(role sink.Role) sink.Column {
	roles := []sink.Role{sink.DeletedAt, sink.ArchivedAt, sink.Op, sink.Version, sink.ValidFrom, sink.ValidTo, sink.Slot}
	i := slices.Index(roles, role)
	return sink.Column{ID: schema.ColumnID(1<<30 + i), Name: string(role), Role: role,
		Type: []schema.Type{instant, instant, text, long, instant, instant, long}[i]}
}

// HistoryOf is the shape of a table's history: its columns, then the op, the version, the two times and the slot.
func HistoryOf(table sink.Shape) sink.Shape {
	slot := Own(sink.Slot)
	slot.Key = len(table.Key()) + 1
	return sink.Shape{Columns: append(slices.Clone(table.Columns), Own(sink.Op), Own(sink.Version), Own(sink.ValidFrom), Own(sink.ValidTo), slot)}
}

// startPast is Backfill, and skips the test if the destination cannot keep the past.
func (p *Pipeline) startPast(shape sink.Shape, rows ...Row) {
	p.Helper()
	p.Rebuilder()
	p.Backfill(shape, rows...)
	w, err := p.Table().Begin(p.Context(), shape)
	p.Must(err)
	defer w.Abort()
	if _, able := w.(sink.Recaller); !able {
		p.Skip("the destination cannot recall")
	}
}

// recalling is an open writer, and the rows that it would commit.
type recalling struct {
	*Pipeline
	writer sink.Writer
	shape  sink.Shape
	model  Model
}

func (p *Pipeline) beginRecalling(shape sink.Shape) *recalling {
	p.Helper()
	w, err := p.Table().Begin(p.Context(), shape)
	p.Must(err)
	p.Cleanup(w.Abort)
	return &recalling{p, w, shape, p.Model}
}

func (r *recalling) write(batches ...cdc.Batch) {
	r.Helper()
	for _, batch := range batches {
		r.Must(r.writer.Write(r.Context(), batch))
	}
	r.model = r.model.With(r.shape, batches...)
}

func (r *recalling) put(rows ...Row) {
	r.Helper()
	r.write(Batches(r.shape, rows...)...)
}

func (r *recalling) commit() {
	r.Helper()
	r.Must(r.Commit(r.writer, r.shape, r.model, nil))
	r.CheckRows()
}

// recall expects the model's rows for some keys, and returns the batches. It calls between after each.
func (r *recalling) recall(between func(), keys ...Row) (batches []cdc.Batch) {
	r.Helper()
	keyShape := sink.Shape{Columns: r.shape.Key()}
	var got, want []string
	for _, sought := range Batches(keyShape, keys...) {
		for i := range sought.Ops {
			if row, exists := r.model.rows[rowOf(sought, i).line(keyShape.Columns)]; exists {
				want = append(want, row.line(r.shape.Columns))
			}
		}
		for batch, err := range r.writer.(sink.Recaller).Recall(r.Context(), sought) {
			r.Must(err)
			lines, err := linesOf(batch, r.shape.Columns)
			r.Must(err)
			for _, column := range carried(r.shape) {
				if _, given := batch.Vector(column.ID); !given {
					r.Fatalf("the recalled rows lack column %q", column.Name)
				}
			}
			got, batches = append(got, lines...), append(batches, batch)
			between()
		}
	}
	if difference := Difference(sorted(got), sorted(want)); difference != "" {
		r.Fatalf("the recalled rows differ: %s", difference)
	}
	return batches
}

// checkKeys expects the key of each of the model's rows, among any others.
func (r *recalling) checkKeys(between func()) {
	r.Helper()
	listed := map[string]bool{}
	for batch, err := range r.writer.(sink.Recaller).Keys(r.Context()) {
		r.Must(err)
		lines, err := linesOf(batch, r.shape.Key())
		r.Must(err)
		for _, line := range lines {
			listed[line] = true
		}
		between()
	}
	for key := range r.model.rows {
		if !listed[key] {
			r.Fatalf("the key %s is not listed", key)
		}
	}
}

// check is for a table whose key is one number up to 20.
func (r *recalling) check() []cdc.Batch {
	r.Helper()
	r.checkKeys(func() {})
	return r.recall(func() {}, upTo(20)...)
}

func upTo(last int64) (keys []Row) {
	for key := last; key > 0; key-- {
		keys = append(keys, Put(Int(key)))
	}
	return keys
}

func testOwnColumns(p *Pipeline) {
	shape := ShapeOf(1, long, text, text)
	shape.Columns[1].Name, shape.Columns[2].Name = string(sink.DeletedAt), string(sink.Op)
	p.startPast(shape, Put(Int(1), Text("the source's"), Text("its own too")), Put(Int(2)))
	givenWay, other := "_tw_deleted_at_", "_tw_op"
	if prefix := p.Destination.ReservedPrefix; prefix != "" {
		givenWay, other = prefix+"_tw_deleted_at", prefix+other
	} else {
		p.checkColumns("col1", "_tw_deleted_at", other)
	}
	marked := Added(shape, Own(sink.DeletedAt))
	p.Rebuild(Rebuilding{Shape: marked, Names: []string{"col1", givenWay, other, "_tw_deleted_at"}})
	p.Flush(Added(marked, Own(sink.ArchivedAt)), Put(Int(2), Text("kept"), Null, Int(5), Int(6)))
	p.checkColumns("col1", givenWay, other, "_tw_deleted_at", "_tw_archived_at")
}

func testRecall(p *Pipeline) {
	p.startPast(Plain(), Numbered(1, 9, "copied")...)
	p.Flush(Plain(), Delete(Int(2)), Put(Int(3), Text("flushed")))
	r := p.beginRecalling(Plain())
	r.recall(func() {})
	r.check()
	r.put(Put(Int(1), Text("written")), Delete(Int(4)), Put(Int(5), Unchanged, Text("half")), Move(Int(6)), Put(Int(16), Unchanged, Unchanged))
	r.check()
	r.put(Put(Int(1), Text("twice")), Put(Int(2), Text("back")), Put(Int(4), Text("back")), Delete(Int(16)))
	r.check()
	for range r.writer.(sink.Recaller).Keys(p.Context()) {
		break // a reader may stop
	}
	r.commit()

	p.Restart(true)
	p.CheckStamp()
	r = p.beginRecalling(Plain())
	r.check()
	r.write(Truncating(Batches(Plain(), Put(Int(7), Text("after the truncation"))))...)
	r.check()
	r.commit()
}

func testRecallInNewShape(p *Pipeline) {
	shape := ShapeOf(1, schema.Type{Kind: schema.Int}, schema.Type{Kind: schema.Int}, text, schema.Type{Kind: schema.JSON})
	p.startPast(shape, Put(Int(1), Int(10), Text("dropped"), Text(`{"a":1}`)), Put(Int(2)), Put(Int(3), Int(30), Text("too")))
	for i, was := range shape.Columns[:2] {
		if wider := retyped(shape, i, long); p.Sink.CanAlter(was, wider.Columns[i]) {
			shape = wider
		}
	}
	shape = Edited(shape, 2, func(c *sink.Column) { c.Dropped = true })
	shape = Added(Added(shape, sink.Column{ID: 5, Name: "never_there", Type: long, Dropped: true}), Own(sink.DeletedAt))
	r := p.beginRecalling(shape)
	r.write(r.check()...) // with the values of the dropped column
	r.check()
	r.commit()
}

func testRecallInSwap(p *Pipeline) {
	p.startPast(Plain(), Numbered(1, 9, "replaced by the copy")...)
	shape := Added(Plain(), Own(sink.DeletedAt))
	c := p.Shadow("recalled", shape)
	p.Must(p.TryChunk(c, Numbered(3, 6, "first chunk")...))
	p.Must(p.TryChunk(c, Numbered(8, 12, "second chunk")...))
	p.recallInSwap(c)
}

func (p *Pipeline) recallInSwap(c *Copy, replay ...Row) {
	p.Helper()
	w, err := c.Begin(p.Context(), c.Receipts)
	p.Must(err)
	defer w.Abort()
	r := &recalling{p, w, c.Shape, c.Model}
	r.put(replay...)
	r.check()
	r.put(Put(Int(3), Text("replayed")), Delete(Int(4)), Put(Int(15)))
	r.write(r.check()...)
	r.commit()
}

func testRecallInRebuild(p *Pipeline) {
	startKept(p)
	for n, plan := range []sink.Plan{{Keeping: keeping()}, {Complete: true, Keeping: keeping(sink.Fate{Mark: Own(sink.DeletedAt).ID})}} {
		rebuild, err := p.Rebuilder().Rebuild(p.Context(), fmt.Sprint("recalled-", n), p.Shape, plan)
		p.Must(err)
		c := &Copy{Shadow: rebuild, Shape: ShapeOf(1, long), Model: NewModel()}
		if plan.Complete {
			p.Must(p.TryChunk(c, Put(Int(1)), Put(Int(3))))
		}
		p.Must(rebuild.Build(p.Context(), c.Receipts))
		c.Shape, c.Model = p.Shape, joined(p.Model, p.Shape, p.Shape, plan, c.Model)
		meanwhile := []Row{Put(Int(3), Text("maybe in the base")), Put(Int(15), Text("this too"))}
		p.Flush(p.Shape, meanwhile...)
		p.recallInSwap(c, meanwhile...)
	}
}

func testRecallBesideUpkeep(p *Pipeline) {
	p.startPast(Plain(), Numbered(1, 5, "copied")...)
	maintain := func() { p.Must(p.Table().Maintain(p.Context(), sink.Upkeep{Force: true, ExpireHistory: true})) }
	for _, read := range []func(*recalling){func(r *recalling) { r.recall(maintain, upTo(20)...) }, func(r *recalling) { r.checkKeys(maintain) }} {
		for key := range int64(3) {
			p.Flush(Plain(), Put(Int(key+1), Text("replaced")), Put(Int(key+10)))
		}
		r := p.beginRecalling(Plain())
		r.put(Put(Int(4), Text("written")))
		read(r)
		r.commit()
	}
}

func testHistory(p *Pipeline) {
	const month = 31 * 24 * 60 * 60 * 1_000_000
	version := func(key int64, value, op string, number, from int64, to Cell, slot int64) Row {
		return Put(Int(key), Text(value), Text(op), Int(number), Int(from*month), to, Int(slot))
	}
	shape := HistoryOf(ShapeOf(1, long, text))
	p.Destination.SyncedAt = nil // versions share their first column
	p.startPast(shape, version(1, "a", "copy", 1, 600, Null, 0), version(2, "b", "copy", 1, 600, Null, 0))
	p.checkColumns("col1", "col2", "_tw_op", "_tw_version", "_tw_valid_from", "_tw_valid_to", "_tw_slot")
	latest := []Row{Put(Int(1), Int(0)), Put(Int(2), Int(0)), Put(Int(3), Int(0))}
	r := p.beginRecalling(shape)
	r.recall(func() {}, latest...)
	r.put(version(1, "a", "copy", 1, 600, Int(601*month), 1), version(1, "c", "update", 2, 601, Null, 0),
		version(2, "b", "copy", 1, 600, Int(602*month), 1), version(2, "b", "delete", 3, 602, Int(602*month), 0))
	r.recall(func() {}, latest...)
	r.commit()
	p.Flush(shape, version(2, "b", "delete", 3, 602, Int(602*month), 3), version(2, "d", "insert", 4, 603, Null, 0))
	p.Flush(shape, Delete(Int(1), Null, Null, Null, Null, Null, Int(1))) // as retention does
	old := sink.Column{ID: 3, Name: "col2__dropped_1", Type: text, Dropped: true}
	p.Rebuild(Rebuilding{Shape: Added(retyped(shape, 1, long), old), Plan: sink.Plan{Cleared: ids(2), Derived: []sink.Derivation{{Column: 3, From: 2}}}})
	r = p.beginRecalling(p.Shape)
	r.write(r.recall(func() {}, latest...)...)
	r.commit()
}

func testCommitAfter(p *Pipeline) {
	p.Backfill(Plain(), Numbered(0, 5, "")...)
	for _, objection := range []error{errors.New("the other commit has failed"), nil} {
		r, stamp, asked := p.beginRecalling(Plain()), p.NextStamp(), 0
		follower, able := r.writer.(sink.Follower)
		if !able {
			p.Skip("the destination prepares no commit ahead")
		}
		r.put(Numbered(3, 8, "later")...)
		_, err := follower.CommitAfter(p.Context(), stamp, func() error {
			asked++
			p.checkRowsOf(p.reader().Table(p.Name))
			return objection
		})
		if !errors.Is(err, objection) || asked != 1 {
			p.Fatalf("with the objection %v, the commit asked %d times and gave %v", objection, asked, err)
		}
		if err == nil {
			p.Model, p.Stamp = r.model, stamp
		}
		p.CheckStamp()
		p.CheckRows()
	}
}
