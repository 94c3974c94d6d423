package index

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Update is a change to one space that takes effect all at once, or not at all. A space takes one at a time.
type Update struct {
	space  Space
	id     layerID
	writer *layerWriter
}

// Update starts a change.
func (x *Index) Update(space Space) (u *Update, err error) {
	u = &Update{space: space, id: newLayerID()}
	u.writer, err = x.newLayerWriter(space, u.id)
	return u, err
}

// Set gives a key a location, or none. The key must be greater than the last one.
func (u *Update) Set(key []byte, at Location) error { return u.writer.add(key, at) }

// Fill applies the update to a space that no mark names yet.
func (u *Update) Fill(ctx context.Context) error {
	_, err := u.apply(ctx, func(*pebble.Batch) error { return nil })
	return err
}

// Apply applies the update together with the table's new mark, and drops the space of its last mark if that is another.
func (u *Update) Apply(ctx context.Context, table string, mark Mark) error {
	x := u.writer.index
	previous, err := x.Mark(table)
	if err != nil {
		return err
	}
	value, err := binary.Append(nil, binary.LittleEndian, mark)
	if err != nil {
		return err
	}
	layers, err := u.apply(ctx, func(batch *pebble.Batch) error { return batch.Set(markKey(table), value, nil) })
	if errors.Is(err, ErrDamaged) {
		x.Forget(table)
	}
	if err != nil {
		return err
	}
	if previous.Space != mark.Space {
		x.Drop(previous.Space)
	}
	if from, to := layers.due(); from < to {
		x.startMerging(table, u.space, u.budget())
	}
	return nil
}

func (u *Update) budget() int64 { return max(leastMerging, mergingPerByte*u.writer.bytes) }

func (u *Update) apply(ctx context.Context, also func(*pebble.Batch) error) (layers stack, err error) {
	defer u.Discard()
	x := u.writer.index
	x.awaitMerging(u.space, false)
	if layers, err = x.layersOf(u.space); len(layers) >= maxHeight {
		if err = x.settle(ctx, u.space, u.budget()); err == nil {
			layers, err = x.layersOf(u.space)
		}
	}
	if err != nil {
		return nil, err
	}
	err = u.writer.commit(ctx, func(batch *pebble.Batch) error {
		if u.writer.bytes == 0 {
			return also(batch)
		}
		layers = append(layers, layer{ID: u.id, Bytes: u.writer.bytes})
		return errors.Join(also(batch), u.space.setStack(batch, layers))
	})
	return layers, err
}

func (x *Index) layersOf(space Space) (stack, error) {
	r, err := x.Read(space)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.layers, nil
}

// Discard releases the update, applied or not.
func (u *Update) Discard() { u.writer.discard() }
