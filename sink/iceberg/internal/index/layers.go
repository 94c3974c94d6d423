package index

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// A space is a stack of layers, each the entries of one update or one merge. A key's entry in the highest layer holds,
// and may say that it has no row. A page is stored under its space, its layer and its last key; the list of layers is
// stored under the space alone. Pages that the list does not name mean nothing, so a layer takes effect all at once.

type layerID uint64

func newLayerID() layerID { return layerID(rand.Int64N(1<<62) + 1) }

const (
	spacePrefixSize = 9
	layerPrefixSize = spacePrefixSize + 8
)

func (s Space) layerPrefix(id layerID) []byte {
	return binary.BigEndian.AppendUint64(s.prefix(), uint64(id))
}

func (s Space) bounds() *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: s.prefix(), UpperBound: (s + 1).prefix()}
}

func (s Space) layerBounds(id layerID) *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: s.layerPrefix(id), UpperBound: s.layerPrefix(id + 1)}
}

type layer struct {
	ID    layerID
	Bytes int64
	// Into is the layer that this one and its neighbours are being merged into, and Merged how large that is so far.
	Into   layerID
	Merged int64
}

// stack lists a space's layers from the bottom up.
type stack []layer

func (s Space) stackIn(it *pebble.Iterator) (stack, error) {
	if !it.SeekGE(s.prefix()) || !slices.Equal(it.Key(), s.prefix()) {
		return nil, damaged(it.Error())
	}
	value, err := it.ValueAndErr()
	layers := make(stack, len(value)/binary.Size(layer{}))
	if err == nil {
		_, err = binary.Decode(value, binary.LittleEndian, layers)
	}
	return layers, damaged(err)
}

func (s Space) setStack(batch *pebble.Batch, layers stack) error {
	value, err := binary.Append(nil, binary.LittleEndian, layers)
	return errors.Join(err, batch.Set(s.prefix(), value, nil))
}

// damaged stands in for an error of reading, which may quote keys.
func damaged(err error) error {
	if err != nil {
		return ErrDamaged
	}
	return nil
}

// dropUnused removes the spaces that an earlier run was still building, and the layers that it did not get to list.
func dropUnused(db *pebble.DB) error {
	it, err := db.NewIter(nil)
	if err != nil {
		return err
	}
	marked := map[Space]bool{}
	for ok := it.SeekGE([]byte{markPrefix}); ok && err == nil; ok = it.Next() {
		var mark Mark
		_, err = binary.Decode(it.Value(), binary.LittleEndian, &mark)
		marked[mark.Space] = true
	}
	err = errors.Join(err, it.Error())
	for ok := it.First(); ok && err == nil && it.Key()[0] == entryPrefix; {
		space := Space(binary.BigEndian.Uint64(it.Key()[1:]))
		if marked[space] {
			err = space.dropUnlisted(db, it)
		} else {
			err = db.DeleteRange(space.prefix(), (space + 1).prefix(), pebble.NoSync)
		}
		ok = it.SeekGE((space + 1).prefix())
	}
	return errors.Join(err, it.Close())
}

func (s Space) dropUnlisted(db *pebble.DB, it *pebble.Iterator) error {
	layers, err := s.stackIn(it)
	for id := layerID(0); err == nil && it.SeekGE(s.layerPrefix(id+1)) && slices.Equal(it.Key()[:min(len(it.Key()), spacePrefixSize)], s.prefix()); {
		id = layerID(binary.BigEndian.Uint64(it.Key()[spacePrefixSize:]))
		if !slices.ContainsFunc(layers, func(l layer) bool { return l.ID == id || l.Into == id }) {
			err = db.DeleteRange(s.layerPrefix(id), s.layerPrefix(id+1), pebble.NoSync)
		}
	}
	return errors.Join(err, it.Error())
}
