package lake

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/cespare/xxhash/v2"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
)

// baseIndexName is what the index knows a rebuild's base by.
func (t *lakeTable) baseIndexName() string { return t.id + " base" }

// joiner encodes what a row is matched by. It is not safe for concurrent use.
type joiner struct {
	rebuild *rebuild
	key     []arrow.Array
	piece   rows.Piece
	buffer  []byte
}

func (j *joiner) use(piece rows.Piece) {
	j.piece, j.key = piece, j.key[:0]
	for _, c := range j.rebuild.recipe.JoinKey {
		j.key = append(j.key, piece.Columns[c])
	}
}

func (j *joiner) hasKey(row int) bool {
	return len(j.key) > 0 && !slices.ContainsFunc(j.key, func(values arrow.Array) bool { return rows.IsNull(values, row) })
}

// digest stands for a row's compared values. A changed row keeps its digest once in 2^63, and the copy's id keeps
// anyone from choosing such values beforehand.
func (j *joiner) digest(row int) uint64 {
	compared := j.rebuild.recipe.Compared
	if len(compared) == 0 {
		return 0
	}
	j.buffer = append(j.buffer[:0], j.rebuild.id...)
	for _, c := range compared {
		j.buffer = rows.AppendExact(j.buffer, j.piece.Columns[c], row)
	}
	sum := sha256.Sum256(j.buffer)
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// indexBase returns a space with the place and the digest of each of the base's rows. It outlasts a restart.
func (r *rebuild) indexBase(ctx context.Context) (index.Space, error) {
	r.indexing.Lock()
	defer r.indexing.Unlock()
	lake, name := r.table.lake, r.table.baseIndexName()
	wanted := index.Mark{Snapshot: r.base.Snapshot, Files: r.files.Digest,
		Key: xxhash.Sum64(fmt.Append(nil, r.id, r.layout.Fingerprint(), r.recipe.JoinKey, r.recipe.Compared))}
	mark, err := lake.index.Mark(name)
	if wanted.Space = mark.Space; err != nil || mark == wanted {
		return mark.Space, err
	}
	keys := lake.newChanges()
	defer keys.Discard()
	if err := r.readBaseKeys(ctx, keys); err != nil {
		return 0, err
	}
	wanted.Space = index.NewSpace()
	update, err := lake.index.Update(wanted.Space)
	if err != nil {
		return 0, err
	}
	defer update.Discard()
	if err := index.Merge(ctx, []*index.Changes{keys}, update.Set, func(index.Location) {}); err != nil {
		return 0, err
	}
	return wanted.Space, update.Apply(ctx, name, wanted)
}

func (r *rebuild) readBaseKeys(ctx context.Context, keys *index.Changes) error {
	if len(r.recipe.JoinKey) == 0 {
		return nil
	}
	survivors, err := datafile.NewSurvivors(ctx, r.base.store, r.files)
	if err != nil {
		return err
	}
	j, columns := &joiner{rebuild: r}, slices.Concat(r.recipe.JoinKey, r.recipe.Compared)
	var key []byte
	for _, file := range r.order {
		live, err := survivors.Of(ctx, file.ID)
		if err != nil {
			return err
		}
		positions := live.Iterator()
		err = r.readShaped(ctx, file, columns, live, func(piece rows.Piece) (err error) {
			j.use(piece)
			for row := 0; row < piece.Len && err == nil; row++ {
				if position := positions.Next(); j.hasKey(row) {
					key = rows.AppendKey(key[:0], j.key, row)
					err = keys.Add(key, index.Location{File: file.ID, Row: position, Digest: j.digest(row)})
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// patchFields are the columns of a chunk's patches: the number of the base's row, and what that takes from its partner.
func (r *rebuild) patchFields() []layout.Field {
	const numberID = 1 << 30
	fields := []layout.Field{{ID: numberID, Name: "row", Type: schema.Type{Kind: schema.Long}, Required: true}}
	for _, c := range r.recipe.Patched {
		field := r.layout.Fields[c]
		field.Name, field.Required = fmt.Sprint("field", field.ID), false
		fields = append(fields, field)
	}
	return fields
}

// joinedChunk sorts its rows into those that have a partner in the base, and those that the copy gains.
type joinedChunk struct {
	*chunk
	joiner
	space   index.Space
	keys    rows.Keys
	record  chunkRecord
	patches *datafile.Writer // nil until there is one
}

// Chunk reads the whole base when it is first called, so that Write needs only local disk.
func (r *rebuild) Chunk(ctx context.Context) (sink.Chunk, error) {
	space, err := r.indexBase(ctx)
	if err != nil {
		return nil, r.failed(err)
	}
	plain, err := r.newChunk()
	if err != nil {
		return nil, r.failed(err)
	}
	return &joinedChunk{chunk: plain, joiner: joiner{rebuild: r}, space: space,
		record: chunkRecord{partnered: datafile.Positions{}, replaced: datafile.Positions{}}}, nil
}

func (c *joinedChunk) Write(ctx context.Context, batch cdc.Batch) error {
	err := c.write(ctx, batch)
	if errors.Is(err, index.ErrDamaged) {
		c.table.lake.index.Forget(c.table.baseIndexName())
	}
	return c.table.named(err)
}

func (c *joinedChunk) write(ctx context.Context, batch cdc.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	r := c.rebuild
	piece, err := c.arrange(ctx, batch, r.rowsAt)
	if err != nil {
		return err
	}
	if _, err := keyColumns(c.layout, piece); err != nil {
		return err
	}
	partners, err := c.findPartners(piece)
	if err != nil {
		return err
	}
	var added, patched []rows.Pick
	var numbers []int64
	for row, at := range partners {
		if at.Exists() && !r.plan.Afresh && at.Digest == c.digest(row) {
			c.record.partnered.Add(at.File, at.Row)
			patched, numbers = append(patched, rows.Pick{Row: int32(row)}), append(numbers, r.first[at.File]+int64(at.Row))
			continue
		}
		if at.Exists() {
			c.record.replaced.Add(at.File, at.Row)
		}
		if r.plan.Whole {
			added = append(added, rows.Pick{Row: int32(row)})
		}
	}
	if len(added) > 0 {
		if _, err := c.output.Append(rows.Whole(rows.Take([]rows.Piece{piece}, added))); err != nil {
			return err
		}
	}
	if len(patched) == 0 || !r.recipe.Patches() {
		return nil
	}
	return c.addPatches(piece, patched, numbers)
}

func (c *joinedChunk) findPartners(piece rows.Piece) ([]index.Location, error) {
	c.use(piece)
	c.keys.Reset()
	var keyed []int
	for row := range piece.Len {
		if c.hasKey(row) {
			c.keys.AddRow(c.key, row)
			keyed = append(keyed, row)
		}
	}
	reader, err := c.table.lake.index.Read(c.space)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	// Another chunk may have found the space damaged, and an emptied one would pass for a base without these rows.
	if mark, err := c.table.lake.index.Mark(c.table.baseIndexName()); err != nil || mark.Space != c.space {
		return nil, errors.Join(err, errors.New("the index of the copy's base was dropped during a chunk"))
	}
	partners := make([]index.Location, piece.Len)
	for _, i := range c.keys.Order() {
		if partners[keyed[i]], err = reader.Find(c.keys.At(i)); err != nil {
			return nil, err
		}
	}
	return partners, nil
}

func (c *joinedChunk) addPatches(piece rows.Piece, picks []rows.Pick, numbers []int64) error {
	if c.patches == nil {
		place := datafile.Place{Path: c.path("-patches.parquet"), Spec: iceberg.NewPartitionSpec()}
		c.patches = datafile.NewWriter(c.drafts, place, c.rebuild.patchFields(), c.table.lake.chunkEncoding())
	}
	patches := rows.Piece{Len: len(picks), Columns: []arrow.Array{rows.Int64s(arrow.PrimitiveTypes.Int64, numbers)}}
	for _, column := range c.rebuild.recipe.Patched {
		patches.Columns = append(patches.Columns, rows.Gather(piece.Columns[column:column+1], picks))
	}
	return c.patches.Append(patches)
}

func (c *joinedChunk) Finish(ctx context.Context) ([]byte, sink.Report, error) {
	defer c.Abort()
	content, err := c.finish(ctx)
	return content, sink.Report{}, c.table.named(err)
}

func (c *joinedChunk) finish(ctx context.Context) (content []byte, err error) {
	if c.ended {
		return nil, errChunkEnded
	}
	if c.record.added, err = c.output.Close(); err != nil {
		return nil, err
	}
	if c.patches != nil {
		file, err := c.patches.Close()
		if err != nil {
			return nil, err
		}
		c.record.patches = append(c.record.patches, file)
	}
	r := receipt{Version: joinedReceiptVersion, Layout: c.layout.Fingerprint(), List: c.prefix + listSuffix, Base: c.rebuild.base.Snapshot}
	if err := c.rebuild.saveChunk(ctx, c.work, r.List, c.record); err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

func (c *joinedChunk) Abort() {
	if c.patches != nil {
		c.patches.Abort()
	}
	c.chunk.Abort()
}
