package index

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Each update pays for some merging, in bytes that are read. A larger merge goes on after the next updates, so that no
// commit waits for all of a large table's index. An entry is merged far fewer times than this in its life.
const (
	leastMerging   = 16 << 20
	mergingPerByte = 32
)

// leastMerged keeps an entry from being rewritten at every other update.
const leastMerged = 8

// due returns the layers to merge next. They are those at the top that have outgrown the one below them, which keeps
// the stack's height logarithmic, or else those whose merge was begun last.
func (s stack) due() (from, to int) {
	var above int64
	from, to = len(s), len(s)
	i := len(s) - 1
	for ; i >= 0 && s[i].Into == 0; i-- {
		// The bottom layer goes sooner, which bounds the space that replaced entries take.
		if len(s)-i >= leastMerged && (above >= 2*s[i].Bytes || i == 0 && above >= s[i].Bytes || s[i].Bytes < pageSize) {
			from = i
		}
		above += s[i].Bytes
	}
	if from < to || i < 0 {
		return from, to
	}
	return slices.IndexFunc(s, func(l layer) bool { return l.Into == s[i].Into }), i + 1
}

// settle merges what is due, until it has read so many bytes.
func (x *Index) settle(ctx context.Context, space Space, budget int64) error {
	for budget > 0 {
		read, merged, err := x.mergeLayers(ctx, space, stack.due, budget)
		if err != nil || !merged {
			return err
		}
		budget -= read
	}
	return nil
}

var errBudgetSpent = errors.New("the merge goes on later")

// mergeLayers begins or continues the merge of the chosen layers, if there are any.
func (x *Index) mergeLayers(ctx context.Context, space Space, choose func(stack) (from, to int), budget int64) (read int64, merged bool, err error) {
	r, err := x.Read(space)
	if err != nil {
		return 0, false, err
	}
	defer r.Close()
	from, to := choose(r.layers)
	if from == to {
		return 0, false, nil
	}
	group := r.layers[from:to]
	into := cmp.Or(group[0].Into, newLayerID())
	cursors, err := r.cursorsAfter(into, from, to)
	if err != nil {
		return 0, false, err
	}
	w, err := x.newLayerWriter(space, into)
	if err != nil {
		return 0, false, err
	}
	defer w.discard()
	err = merge(ctx, cursors, func(key []byte, at Location) error {
		if read += int64(len(key)) + usualLocationSize; !at.Exists() && from == 0 {
			return nil // nothing is below for it to hide
		}
		// Only files can stand alone after a crash, so a step that is not the last must not be small.
		if err := w.add(key, at); err != nil || read < budget || w.bytes < smallLayer {
			return err
		}
		return errBudgetSpent
	}, func(Location) {})
	finished := err == nil
	if !finished && !errors.Is(err, errBudgetSpent) {
		return 0, false, err
	}
	return read, true, w.commit(ctx, func(batch *pebble.Batch) error {
		size := group[0].Merged + w.bytes
		if finished {
			return errors.Join(r.remove(batch, group), space.setStack(batch, slices.Replace(r.layers, from, to, layer{ID: into, Bytes: size})))
		}
		for i := range group {
			group[i].Into, group[i].Merged = into, size
		}
		return space.setStack(batch, r.layers)
	})
}

// cursorsAfter has some layers yield the keys that a merge has yet to write. Its own pages say how far it got.
func (r *Reader) cursorsAfter(into layerID, from, to int) (cursors []cursor, err error) {
	var first []byte
	bounds := r.space.layerBounds(into)
	if r.it.SetBounds(bounds.LowerBound, bounds.UpperBound); r.it.Last() {
		first = append(slices.Clone(r.it.Key()[layerPrefixSize:]), 0)
	}
	err = damaged(r.it.Error())
	for i := from; i < to && err == nil; i++ {
		_, err = r.cursors[i].seek(first)
		cursors = append(cursors, &r.cursors[i])
	}
	return cursors, err
}

// remove deletes small layers page by page, since many deleted ranges in the store's memory slow every reader down.
func (r *Reader) remove(batch *pebble.Batch, layers stack) (err error) {
	for _, l := range layers {
		bounds := r.space.layerBounds(l.ID)
		if l.Bytes >= smallLayer {
			err = errors.Join(err, batch.DeleteRange(bounds.LowerBound, bounds.UpperBound, nil))
			continue
		}
		r.it.SetBounds(bounds.LowerBound, bounds.UpperBound)
		for ok := r.it.First(); ok && err == nil; ok = r.it.Next() {
			err = batch.Delete(r.it.Key(), nil)
		}
		err = errors.Join(err, damaged(r.it.Error()))
	}
	return err
}
