package index

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// maxRenewalFlushes is far more than renewing takes, which is about two flushes for each of the store's files.
const maxRenewalFlushes = 100_000

// Flattening merges all the layers that a space has, which leaves out the keys that have been removed. It goes in steps,
// each of which counts as an update, so that commits can go on in between.
type Flattening struct {
	index *Index
	space Space
	into  layerID // 0 until the merge has begun
}

// Flatten starts a flattening. It does no I/O.
func (x *Index) Flatten() *Flattening { return &Flattening{index: x} }

// Step does some of the work on the table's present space, and reports whether all was done.
func (f *Flattening) Step(ctx context.Context, space Space) (done bool, err error) {
	if space != f.space {
		f.space, f.into = space, 0
	}
	f.index.awaitMerging(space, false)
	_, merged, err := f.index.mergeLayers(ctx, space, f.choose, leastMerging)
	return !merged, err
}

func (f *Flattening) choose(s stack) (from, to int) {
	switch {
	case f.into != 0 && !slices.ContainsFunc(s, func(l layer) bool { return l.Into == f.into }):
		return 0, 0
	case slices.ContainsFunc(s, func(l layer) bool { return l.Into != 0 }):
		return s.due()
	}
	f.into = newLayerID()
	for i := range s {
		s[i].Into = f.into
	}
	return 0, len(s)
}

// Erase rewrites the store's files without the spaces that were dropped, and the keys that a flattening left out.
func (x *Index) Erase(ctx context.Context) error {
	db, err := x.open()
	if err != nil {
		return err
	}
	// Pebble would only move a file that overlaps no other, and its record of a removal names the page's last key.
	err = errors.Join(flush(ctx, db), db.Delete([]byte{entryPrefix}, pebble.NoSync), db.Delete([]byte{markPrefix}, pebble.NoSync))
	if err != nil {
		return err
	}
	if err := db.Compact(ctx, []byte{entryPrefix}, []byte{markPrefix + 1}, false); err != nil {
		return err
	}
	return x.renewManifests(ctx, db)
}

// renewManifests gets rid of Pebble's logs of its files, which name the first and last key of each that it ever had. Pebble
// begins another only when the present one has grown enough, so this flushes a removal of nothing until then.
func (x *Index) renewManifests(ctx context.Context, db *pebble.DB) error {
	old, err := x.manifests()
	for n := 0; err == nil && n < maxRenewalFlushes; n++ {
		var present []string
		if err = errors.Join(db.Delete([]byte{markPrefix}, pebble.NoSync), flush(ctx, db)); err == nil {
			present, err = x.manifests()
		}
		if err == nil && !slices.ContainsFunc(present, func(name string) bool { return slices.Contains(old, name) }) {
			return nil
		}
	}
	return errors.Join(errors.New("the key index may still name removed keys; stop the pipeline and delete "+x.dir), err)
}

func (x *Index) manifests() (names []string, err error) {
	entries, err := os.ReadDir(x.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "MANIFEST-") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
