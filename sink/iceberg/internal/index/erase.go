package index

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// maxRenewalFlushes is far more than renewing takes, which is about two flushes for each of the store's files.
const maxRenewalFlushes = 100_000

// Flatten makes one layer of a space, which names no key that has been removed. It counts as an update.
func (x *Index) Flatten(ctx context.Context, space Space) error {
	x.awaitMerging(space, true)
	if err := x.settle(ctx, space, math.MaxInt64); err != nil { // it finishes the merges that were begun
		return err
	}
	_, _, err := x.mergeLayers(ctx, space, func(s stack) (int, int) { return 0, len(s) }, math.MaxInt64)
	return err
}

// Erase rewrites the store's files without the spaces that were dropped, and the keys that Flatten left out.
func (x *Index) Erase(ctx context.Context) error {
	db, err := x.open()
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
