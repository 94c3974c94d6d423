package iceberg_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	. "github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
)

// edit commits to a table as another engine would.
func (s *site) edit(p *Pipeline, updates ...table.Update) {
	p.Helper()
	i := s.inspect(p.T, where(p))
	_, err := i.catalog.Commit(p.Context(), nameAt(where(p)), i.Head, updates)
	p.Must(err)
}

func setMain(snapshot int64) table.Update {
	return table.NewSetSnapshotRefUpdate(table.MainBranch, snapshot, table.BranchRef, 0, 0, 0)
}

// changeFiles adds a snapshot as another engine would.
func (s *site) changeFiles(p *Pipeline, change manifest.Change) {
	p.Helper()
	s.changeFilesAt(p.T, where(p), change)
}

func (s *site) changeFilesAt(t *testing.T, at sink.Location, change manifest.Change) {
	t.Helper()
	i := s.inspect(t, at)
	manifests := manifest.Writer{Store: i.store, Drafts: i.store.Drafts(), Table: i.Metadata, Schema: i.CurrentSchema(), Time: time.Now(), Format: i.Version(),
		NewPath: func() string { return i.Location() + "/metadata/" + rand.Text() + ".avro" }}
	snapshot, _, err := manifests.Write(t.Context(), i.files, change)
	must(t, err)
	must(t, manifests.Drafts.Publish(t.Context()))
	_, err = i.catalog.Commit(t.Context(), nameAt(at), i.Head, []table.Update{table.NewAddSnapshotUpdate(snapshot), setMain(snapshot.SnapshotID)})
	must(t, err)
}

func TestSecondWriter(t *testing.T) { testSecondWriter(t, localSite(t)) }

func testSecondWriter(t *testing.T, s *site) {
	first, second := s.start(t), s.start(t)
	first.Name.Table, second.Name.Table = "contested", "contested"
	first.Backfill(Plain(), Numbered(0, 5, "copied")...)
	second.Model, second.Stamp = first.Model, first.Stamp
	second.NextStamp()
	w, err := first.Table().Begin(t.Context(), Plain())
	must(t, err)
	second.Flush(Plain(), Numbered(5, 7, "once")...)
	if first.Commit(w, Plain(), first.Model, Batches(Plain(), Numbered(5, 7, "twice")...)) == nil || first.TryFlush(Plain()) == nil {
		t.Fatal("a commit ignored another writer's stamp")
	}
	first.Model, first.Stamp = second.Model, second.Stamp
	first.CheckStamp()
	first.Flush(Plain(), Delete(Int(5)))
	s.inspect(t, where(first)).checkFolder(t)
}

func TestAnotherEngineRewritesTheTableDuringACommit(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 50, "copied")...)
	p.Flush(Plain(), append(Numbered(45, 55, "updated"), Delete(Int(1)))...)
	w, err := p.Table().Begin(t.Context(), Plain())
	must(t, err)
	rewrite := s.state(p, "")
	rewrite.Metadata, rewrite.Output = "", ""
	s.pyiceberg(t, rewrite)
	p.Must(p.Commit(w, Plain(), p.Model, Batches(Plain(), Delete(Int(2)), Put(Int(46), Unchanged, Text("after")))))
	p.Flush(Plain(), Put(Int(3), Unchanged, Text("from the other engine's file")))
	before := s.state(p, "deletes of rewritten rows")
	p.Must(p.Table().Maintain(t.Context(), sink.Upkeep{Force: true}))
	s.pyiceberg(t, before, s.state(p, "compacted"))
}

func TestStampOutlivesItsSnapshots(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 5, "copied")...)
	i := s.inspect(t, where(p))
	ours := *i.CurrentSnapshot()
	theirs := ours
	theirs.SnapshotID, theirs.SequenceNumber, theirs.Summary = 7, 2, &table.Summary{Operation: table.OpReplace}
	s.edit(p, table.NewAddSnapshotUpdate(&theirs), setMain(7), table.NewRemoveSnapshotsUpdate([]int64{ours.SnapshotID}, false))
	p.CheckStamp()
	p.Flush(Plain(), Delete(Int(1)))
}

func TestDeleteFileForSeveralDataFiles(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 5, "copied")...)
	p.Flush(Plain(), Numbered(5, 10, "added")...)

	i := s.inspect(t, where(p))
	var firstRows []Row
	for _, file := range i.files.Data {
		firstRows = append(firstRows, Put(Text(file.Path), Int(0)))
	}
	vectors, drafts := Batches(ShapeOf(0, text, long), firstRows...)[0].Vectors, i.store.Drafts()
	w := datafile.NewWriter(drafts, datafile.Place{Path: i.Location() + "/data/theirs.parquet"}, []layout.Field{
		{ID: manifest.PathFieldID, Name: "file_path", Type: text}, {ID: manifest.PathFieldID - 1, Name: "pos", Type: long}}, datafile.Encoding{})
	must(t, w.Append(rows.Piece{Len: 2, Columns: []arrow.Array{vectors[0].Values, vectors[1].Values}}))
	written, err := w.Close()
	must(t, err)
	deletes, err := iceberg.NewDataFileBuilder(i.PartitionSpec(), iceberg.EntryContentPosDeletes, written.FilePath(), iceberg.ParquetFile,
		nil, nil, nil, 2, written.FileSizeBytes())
	must(t, err)
	s.changeFiles(p, manifest.Change{Added: []iceberg.DataFile{deletes.Build()}})

	p.Model = p.Model.With(Plain(), Batches(Plain(), Delete(Int(0)), Delete(Int(5)))...)
	p.Want(p.TryFlush(Plain(), Batches(Plain(), Put(Int(5), Unchanged))...), sink.ErrRowMissing)
	p.Flush(Plain(), Delete(Int(1)), Delete(Int(0)))
	p.Must(p.Table().Maintain(t.Context(), sink.Upkeep{}))
	if left := s.inspect(t, where(p)).files.Deletes[0]; len(left) > 0 {
		t.Errorf("%s still spans several files", left[0].Path)
	}
	p.Flush(Plain(), Delete(Int(6)))
}

func TestKeyThatAnotherEngineDoubledForAWhile(t *testing.T) {
	for name, loseIndex := range map[string]bool{"index follows": false, "index is rebuilt": true} {
		t.Run(name, func(t *testing.T) {
			s := localSite(t)
			p := s.start(t)
			p.Backfill(Plain(), Numbered(0, 50, "copied")...)
			i := s.inspect(t, where(p))
			l, err := layout.Of(i.Metadata)
			must(t, err)
			w := datafile.NewWriter(i.store.Drafts(), datafile.Place{Path: i.Location() + "/data/theirs.parquet"}, l.KeyFields(), datafile.Encoding{})
			must(t, w.Append(rows.Piece{Len: 2, Columns: []arrow.Array{Batches(Plain(), Numbered(1, 3, "")...)[0].Vectors[0].Values}}))
			theirs, err := w.Close()
			must(t, err)
			s.changeFiles(p, manifest.Change{Added: []iceberg.DataFile{theirs}})
			p.Restart(loseIndex)
			live, err := p.Table().Begin(t.Context(), Plain())
			must(t, err)
			batches := Batches(Plain(), Delete(Int(9)))
			must(t, live.Write(t.Context(), batches[0]))
			_, err = live.Commit(t.Context(), p.Stamp)
			must(t, err)
			p.Model = p.Model.With(Plain(), batches...)

			s.changeFiles(p, manifest.Change{Removed: map[uint64]bool{manifest.FileID(theirs.FilePath()): true}})
			p.Flush(Plain(), Delete(Int(1)), Put(Int(2), Text("once")))
		})
	}
}

func TestRollbackMovesTheStampAndTheIndex(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 50, "copied")...)
	model, stamp, snapshot := p.Model, p.Stamp, s.inspect(t, where(p)).files.Snapshot
	p.Flush(Plain(), Delete(Int(1)), Put(Int(2), Text("undone")), Put(Int(60)))
	s.edit(p, setMain(snapshot))
	if p.TryFlush(Plain()) == nil {
		t.Fatal("a commit skipped the changes that were rolled back")
	}
	p.Model, p.Stamp = model, stamp
	p.CheckStamp()
	p.Flush(Plain(), Put(Int(1), Unchanged), Put(Int(2), Unchanged), Delete(Int(60)))
	p.Must(p.Table().Maintain(t.Context(), sink.Upkeep{ExpireHistory: true}))
	p.CheckRows()
	s.inspect(t, where(p)).checkFolder(t)
}

func TestColumnsRemovedByHand(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 3, "copied")...)
	shape := Edited(Plain(), 2, func(c *sink.Column) { c.Dropped = true })
	p.Flush(shape)
	fields := s.inspect(t, where(p)).CurrentSchema().Fields()
	s.edit(p, table.NewAddSchemaUpdate(iceberg.NewSchema(9, fields[0], fields[3])), table.NewSetCurrentSchemaUpdate(-1))
	p.Must(p.TryFlush(shape))
	p.Shape.Columns = shape.Columns[:2]
	p.CheckRows() // the followed column is back, with its values
	p.Backfill(shape, Put(Int(1), Text("a")))
	if names := p.Destination.Columns(t, where(p)); len(names) != 3 {
		t.Errorf("the table has the columns %q", names)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain())
	s.edit(p, table.NewSetPropertiesUpdate(iceberg.Properties{"tailwater.format": "2"}))
	if _, err := p.Table().Stamp(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade Tailwater") {
		t.Errorf("got %v", err)
	}
}

func TestRenamedTableKeepsItsFiles(t *testing.T) {
	s := localSite(t)
	p := s.start(t)
	p.Backfill(Plain(), Numbered(0, 3, "archived")...)
	archived := p.Model
	s.exec(t, "UPDATE iceberg_tables SET table_name = 'archive'")
	p.Stamp = ""
	p.Backfill(Plain(), Numbered(5, 8, "new")...)
	s.advance(100 * time.Hour)
	p.Must(p.Table().Maintain(t.Context(), sink.Upkeep{ExpireHistory: true}))
	p.Name.Table, p.Model = "archive", archived
	p.CheckRows()
}

func TestDamagedIndexIsRebuilt(t *testing.T) {
	p := localSite(t).start(t)
	p.Backfill(Plain(), Numbered(0, 60_000, "copied")...)
	for _, suffix := range []string{".sst", ""} {
		p.Must(p.Sink.Close())
		folder := p.Options.CacheDir + "/index-v3/"
		entries, err := os.ReadDir(folder)
		must(t, err)
		for _, entry := range entries {
			if content, _ := os.ReadFile(folder + entry.Name()); strings.HasSuffix(entry.Name(), suffix) && len(content) > 100 {
				copy(content[20:], "damage")
				must(t, os.WriteFile(folder+entry.Name(), content, 0o600))
			}
		}
		p.Restart(false)
		rows := Batches(Plain(), Put(Int(1), Unchanged, Text(suffix)))
		if p.TryFlush(Plain(), rows...) != nil {
			p.CheckStamp()
			p.Must(p.TryFlush(Plain(), rows...))
		}
	}
	p.CheckRows()
}
