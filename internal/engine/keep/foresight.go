package keep

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/base/task"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
)

// A recall of scattered keys reads most of a table, however few they are. So a long flush looks ahead, recalls the
// keys of several windows at once, and keeps each window's rows on disk until its turn. A wrong guess only costs
// time: a key that was not foreseen, or has been written since, is recalled as any other.

// Lead gives the entries that will be written after the present one, each once, until it returns false. An entry's
// values are valid until the next call.
type Lead func() (spool.Entry, bool)

const (
	// A round of foresight ends once its keys take the memory of so many windows, or at so many windows.
	foresightWindows, maxTurns = 6, 256
	bytesPerKey                = 150 // about what a key takes beyond its value, here and in the writer

	spoiled = -1
)

// foresight is one round of previous rows that were recalled ahead. Turns count the windows from the first.
type foresight struct {
	keys     *rows.Numbering
	turns    []int32        // by key, the first window that needs it, until that key is written
	previous []*spool.Spool // by turn
	turn     int32
	dealt    int64 // bytes of previous rows; the first that come stay in memory
}

// Foreseeing runs a replay whose coming changes the lead gives. Meanwhile each window is written while the next is
// worked out, so the writer must not be used otherwise.
func (g *gatherer) Foreseeing(ctx context.Context, lead Lead, replay func() error) error {
	g.lead, g.overlaps = lead, true
	err := replay()
	if err == nil && g.foreseen != nil {
		err = g.Flush(ctx)
	}
	g.lead, g.overlaps = nil, false
	g.forget()
	return cmp.Or(g.writing.Wait(), err) // a window that was being written came before
}

func (g *gatherer) forget() {
	if f := g.foreseen; f != nil {
		for _, previous := range f.previous {
			previous.Reset()
		}
	}
	g.foreseen = nil
}

// recall visits the rows that a window's numbered keys have in the writer.
func (g *gatherer) recall(ctx context.Context, w *window, visit func(key int32, previous row)) error {
	if g.foreseen == nil && g.lead != nil && g.maxRows == 0 {
		if err := g.lookAhead(ctx, w); errors.Is(err, errNoRoom) {
			g.lead = nil
			g.forget()
		} else if err != nil {
			return err
		}
	}
	f := g.foreseen
	if f == nil {
		return w.restore(g.recalled(ctx, w.keysOf(w.first)), visit)
	}
	f.number(w)
	var others []rows.Pick
	known := make([]bool, len(w.first))
	for key, pick := range w.first {
		number := w.foreseen[pick.Source][pick.Row]
		if known[key] = number >= 0 && f.turns[number] == f.turn; !known[key] {
			others = append(others, pick)
		}
	}
	err := w.restore(readBack(f.previous[f.turn]), func(key int32, previous row) {
		if known[key] {
			visit(key, previous)
		}
	})
	if err != nil || others == nil {
		return err
	}
	return w.restore(g.recalled(ctx, w.keysOf(others)), visit)
}

// lookAhead begins a round with this window, if more are to come. It numbers one window's keys while it reads the next's.
func (g *gatherer) lookAhead(ctx context.Context, w *window) error {
	ahead := g.waiting
	ahead.parts = slices.Clip(ahead.parts)
	coming, more, err := g.comingKeys(w, &ahead)
	if err != nil || coming == nil && !more {
		return err
	}
	f := &foresight{keys: rows.NewNumbering(len(w.first)), previous: []*spool.Spool{g.Scratch.Scratch()}}
	sought := []cdc.Batch{f.note(w, w.keysOf(w.first), 0)}
	var taken int64
	var noting task.Task
	for {
		keys, turn := coming, int32(len(f.previous))
		f.previous = append(f.previous, g.Scratch.Scratch())
		more = more && taken < foresightWindows*g.Memory && len(f.previous) < maxTurns
		noting.Start(func() error {
			for _, some := range keys {
				fresh := f.note(w, some, turn)
				sought, taken = append(sought, fresh), taken+3*fresh.Size()+int64(fresh.Len())*bytesPerKey
			}
			return nil
		})
		if !more {
			break
		}
		coming, more, err = g.comingKeys(w, &ahead)
		if err := cmp.Or(noting.Wait(), err); err != nil {
			return err
		}
	}
	_ = noting.Wait() // it cannot fail
	g.foreseen = f
	return f.fetch(w, g.recalled(ctx, concat(sought)))
}

// comingKeys cuts the next window as the replay will, and returns the keys whose previous rows that needs. It reports whether
// the round may go on.
func (g *gatherer) comingKeys(w *window, ahead *queue) (coming []cdc.Batch, more bool, err error) {
	for more = true; more && ahead.weight < g.Memory; {
		entry, given := g.lead()
		if more = given && !entry.Batch.Truncate; !more || entry.Batch.Len() == 0 {
			continue
		}
		p := partOf(entry.Batch)
		p.batch.Vectors = nil
		if ahead.push(p, entry.Runs); !p.some(g.needsPrevious) {
			continue
		}
		keys := w.keysIn(entry.Batch).Vectors
		for i, v := range keys { // a copy, which does not need the lead's memory
			if keys[i].Values, err = array.Concatenate([]arrow.Array{v.Values}, memory.DefaultAllocator); err != nil {
				return nil, false, err
			}
		}
		ahead.parts[len(ahead.parts)-1].batch.Vectors = keys
	}
	var parts []part
	parts, *ahead = ahead.cut(ahead.rows, more)
	for _, p := range parts {
		if p.some(g.needsPrevious) {
			coming = append(coming, filter(w.keysIn(p.batch), func(row int) bool { return g.needsPrevious(&p, row) }, 0))
		}
	}
	return coming, more, nil
}

// note gives a turn to those of some keys that are new, and returns them.
func (f *foresight) note(w *window, keys cdc.Batch, turn int32) cdc.Batch {
	numbers, _ := f.keys.Of(w.keyOf(w.pieceOf(keys)), keys.Len(), func(int) bool { return true })
	return filter(keys, func(row int) bool {
		fresh := int(numbers[row]) == len(f.turns)
		if fresh {
			f.turns = append(f.turns, turn)
		}
		return fresh
	}, 0)
}

// fetch puts each recalled row with its turn. It fails with errNoRoom if they are too large for their windows, or for the disk.
func (f *foresight) fetch(w *window, recalled iter.Seq2[cdc.Batch, error]) error {
	var pieces []rows.Piece
	var size int64
	var dealing task.Task
	defer func() { _ = dealing.Wait() }() // only after a failure is it still running
	for batch, err := range recalled {
		if err != nil {
			return err
		}
		if pieces, size = append(pieces, w.pieceOf(batch)), size+batch.Size(); size < w.Memory {
			continue
		}
		if err := dealing.Wait(); err != nil {
			return err
		}
		gathered := pieces
		dealing.Start(func() error { return f.deal(w, gathered) })
		if size > 2*w.Memory { // large rows are held one lot at a time
			if err := dealing.Wait(); err != nil {
				return err
			}
		}
		pieces, size = nil, 0
	}
	if err := dealing.Wait(); err != nil {
		return err
	}
	return f.deal(w, pieces)
}

func (f *foresight) deal(w *window, pieces []rows.Piece) error {
	picks := make([][]rows.Pick, len(f.previous))
	for source, piece := range pieces {
		numbers, _ := f.keys.Of(w.keyOf(piece), piece.Len, nil)
		for i, number := range numbers {
			if number >= 0 {
				picks[f.turns[number]] = append(picks[f.turns[number]], rows.Pick{Source: int32(source), Row: int32(i)})
			}
		}
	}
	for turn, previous := range f.previous {
		if picks[turn] == nil {
			continue
		}
		batch := w.batchOf(rows.Take(pieces, picks[turn]))
		if previous.Bytes()+batch.Size() > 2*w.Memory {
			return errNoRoom
		}
		previous.Append(spool.Entry{Batch: batch, Runs: []spool.Run{{}}})
		if f.dealt += batch.Size(); f.dealt > w.Memory && previous.Spill() != nil { // a full disk must not stop the flush that would free it
			return errNoRoom
		}
	}
	return nil
}

// number finds the keys of a window's changes among those of the round, unless that has been done.
func (f *foresight) number(w *window) {
	for _, piece := range w.pieces[len(w.foreseen):len(w.parts)] {
		numbers, _ := f.keys.Of(w.keyOf(piece), piece.Len, nil)
		w.foreseen = append(w.foreseen, numbers)
	}
}

// pass ends the turn of a window.
func (g *gatherer) pass(w *window) {
	f := g.foreseen
	if f == nil {
		return
	}
	f.previous[f.turn].Reset()
	if f.turn++; int(f.turn) == len(f.previous) {
		g.forget()
		return
	}
	f.number(w)
	for _, numbers := range w.foreseen {
		for _, number := range numbers {
			if number >= 0 {
				f.turns[number] = spoiled
			}
		}
	}
}

// readBack yields the batches of a scratch spool.
func readBack(scratch *spool.Spool) iter.Seq2[cdc.Batch, error] {
	return func(yield func(cdc.Batch, error) bool) {
		for entry, err := range scratch.Read(0, spool.None) {
			if err != nil { // not wrapped, since no change was lost
				err = errors.New("rows that were put aside on disk could not be read back: " + err.Error())
			}
			if !yield(entry.Batch, err) {
				return
			}
		}
	}
}
