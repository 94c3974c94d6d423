package lake

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
)

// swap is what a writer adds when it replaces the table with a shadow.
type swap struct {
	*shadow
	files   []iceberg.DataFile
	deleted datafile.Positions // rows of its files that the copy lacks, such as those whose key a later chunk has too

	// Only in a rebuild's.
	kept       map[uint64]*manifest.File // files of the live table that stay
	over       *manifest.Files           // the live table's, when the swap began; otherwise none
	trustsBase bool
}

func (s *shadow) Begin(ctx context.Context, receipts [][]byte) (sink.Writer, error) {
	w, err := s.beginSwap(ctx, &swap{shadow: s, deleted: datafile.Positions{}})
	if err != nil {
		return nil, s.table.named(err)
	}
	if err := w.swap.load(ctx, w, receipts); err != nil {
		w.Abort()
		return nil, s.table.named(err)
	}
	return w, nil
}

func (s *shadow) beginSwap(ctx context.Context, sw *swap) (w *writer, err error) {
	t := s.table
	err = t.inTurn(ctx, func() (err error) {
		if err := t.refresh(ctx); err != nil {
			return err
		}
		if err := t.checkReplaceable(); err != nil {
			return err
		}
		if _, err := sw.replan(); err != nil {
			return err
		}
		if err := t.checkStamp(); err != nil {
			return err
		}
		w, err = t.newWriter(s.location, s.shape, s.layout, t.nextTime(true))
		return err
	})
	if err != nil {
		return nil, err
	}
	sw.over = manifest.None()
	w.swap, w.replacement = sw, &base{space: index.NewSpace()}
	return w, nil
}

// replan gives the layout against the table as it is now. It needs the turn.
func (s *swap) replan() (*layout.Layout, error) {
	t := s.table
	if err := cmp.Or(s.checkNoted(), checkCopyTime(t.head, s.rowsAt)); err != nil {
		return nil, err
	}
	switch {
	case t.head == nil && !s.creates || t.head != nil && locationOf(t.head) != s.location:
		return nil, fmt.Errorf("%w: the table was dropped or moved during the copy", sink.ErrShadowLost)
	case s.trustsBase && changedByOthers(t.head):
		return nil, errChangedByOthers
	}
	l, err := t.planner().Replace(s.shape)
	if err == nil && l.Fingerprint() != s.layout.Fingerprint() {
		err = fmt.Errorf("%w: the table's fields changed during the copy", sink.ErrShadowLost)
	}
	return l, err
}

// load finds the chunks' files, and builds their index.
func (s *swap) load(ctx context.Context, w *writer, receipts [][]byte) error {
	chunks, err := s.storedChunks(ctx, w.store, receipts)
	if err != nil {
		return err
	}
	reread := s.table.lake.newChanges()
	defer reread.Discard()
	records := []*index.Changes{reread}
	for _, chunk := range chunks {
		s.files = append(s.files, chunk.files...)
		s.mu.Lock()
		keys := s.keys[chunk.list]
		s.mu.Unlock()
		if keys != nil {
			records = append(records, keys)
			continue
		}
		for i := 0; i < len(chunk.files) && len(s.layout.Key) > 0; i++ {
			file := manifest.Describe(chunk.files[i])
			if err := readKeys(ctx, w.store, s.layout, file, datafile.All(file), reread.Add); err != nil {
				return err
			}
		}
	}
	w.replacement.files = manifest.Loose(s.files)
	return s.buildIndex(ctx, w.replacement.space, records)
}

func (s *swap) buildIndex(ctx context.Context, space index.Space, records []*index.Changes) error {
	update, err := s.table.lake.index.Update(space)
	if err != nil {
		return err
	}
	defer update.Discard()
	if err := index.Merge(ctx, records, update.Set, func(at index.Location) { s.deleted.Add(at.File, at.Row) }); err != nil {
		s.forgetKeys() // in case their scratch files are gone; the next attempt reads the chunks
		return err
	}
	return update.Fill(ctx)
}

// send notes the commit beforehand: after a crash in the middle of it, the copy may be discarded at once.
func (s *swap) send(ctx context.Context, a *attempt) (err error) {
	t := s.table
	if t.head != nil { // upkeep removes no file while it cannot tell what a snapshot uses
		if a.expired, err = manifest.Damaged(ctx, a.store, t.head.Snapshots()); err != nil {
			return err
		}
	}
	if a.mends() && len(a.change.Kept) > 0 {
		return fmt.Errorf("%w: its manifests are damaged", sink.ErrNoBase)
	}
	earlier := t.note.Sent
	if err := t.noteSent(ctx, &sentNote{currentID(t.head), t.lake.now()}); err != nil {
		return err
	}
	err = a.send(ctx)
	if err == nil && len(a.expired) > 0 {
		t.logger.Warn("snapshots whose manifests are missing or damaged were dropped", zap.Int("snapshots", len(a.expired)))
	}
	if err != nil && !a.undecided {
		_ = t.noteSent(ctx, earlier) // if it stays, files are only kept for longer
	}
	return err
}

// committed tidies up after the swap.
func (s *swap) committed(ctx context.Context) {
	_ = s.table.inTurn(ctx, func() error {
		s.table.endSwapped(ctx)
		return s.table.lake.warehouse.remember(ctx, s.location) // or else the next Stamp does
	})
}

// endSwapped ends the noted shadow if the head shows that it has been swapped in. It needs the turn.
func (t *lakeTable) endSwapped(ctx context.Context) {
	if t.head == nil || t.note.Shadow == nil || t.head.Properties()[layout.CopyProperty] != t.shadowPrefix(t.note.Shadow.ID) {
		return
	}
	if err := t.endShadow(ctx); err != nil && ctx.Err() == nil {
		t.logger.Warn("files that the copy did not use stay until the next start", zap.Error(err))
	}
}
