package catalog

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/session"
	"github.com/tailwater-cdc/tailwater/schema"
)

// readTimeout ends a read on a dead link; no lock on a user's table can hold one up.
const readTimeout = time.Minute

// Server is what is fixed for the life of a source.
type Server struct {
	System          uint64
	Version         int // major
	User            string
	Database        string
	Publication     string
	OwnsPublication bool
}

// PublishesGenerated reports whether a new publication can send stored generated columns.
func (s Server) PublishesGenerated() bool { return s.Version >= 18 }

// Contents is the selected and the published tables as of one moment. It is immutable.
type Contents struct {
	Publication Publication
	Tables      map[uint32]*Table
	// Strays are the tables that the publication lists although they are not selected or cannot be followed.
	Strays map[uint32]schema.Name

	sort   sync.Once
	sorted []*Table
}

// Sorted returns the selected tables by name, in a list that all callers share.
func (c *Contents) Sorted() []*Table {
	c.sort.Do(func() {
		c.sorted = slices.DeleteFunc(slices.Collect(maps.Values(c.Tables)), func(t *Table) bool { return !t.Selected })
		slices.SortFunc(c.sorted, func(a, b *Table) int { return a.Name.Compare(b.Name) })
	})
	return c.sorted
}

// Reading is the catalog at one moment. Readings between which nothing changed share their Contents.
type Reading struct {
	*Contents
	Moment
	Serial uint64 // grows with each reading of one Reader
}

// Reader reads the catalog again and again, fetching only what changed. It is safe for concurrent use.
type Reader struct {
	Harmless *Harmless // may be nil

	pool    *pgxpool.Pool
	server  Server
	selects cdc.Selector

	mu       sync.Mutex
	last     Reading
	checksum string // of the catalog when entries, details and types were read
	entries  []entry
	digests  map[uint32]string // of the entries in details
	details  map[uint32]relation
	types    typeSet
	families map[uint32]makeup // what each table of the last reading was assembled from
}

// NewReader returns a reader of the selected tables.
func NewReader(pool *pgxpool.Pool, server Server, selects cdc.Selector) *Reader {
	return &Reader{pool: pool, server: server, selects: selects, last: Reading{Contents: &Contents{}}}
}

// ReadTable reads one table, or returns nil if it is gone. Outside a transaction that has locked the table, a
// concurrent change may show in part.
func ReadTable(ctx context.Context, db session.Querier, server Server, oid uint32) (*Table, error) {
	r := NewReader(nil, server, func(schema.Name) bool { return true })
	entries, err := readEntries(ctx, db, oid)
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	r.entries = entries
	contents, err := r.readContents(ctx, db, oid, true)
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	return contents.Tables[oid], nil
}

// Read returns a reading that shows every transaction committed before the call.
func (r *Reader) Read(ctx context.Context) (Reading, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := Reading{Contents: r.last.Contents, Serial: r.last.Serial + 1}
	var err error
	next.Moment, err = readMoment(ctx, r.pool)
	if err == nil && next.snapshot != r.last.snapshot { // otherwise no transaction has ended since
		options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
		err = pgx.BeginTxFunc(ctx, r.pool, options, func(tx pgx.Tx) (err error) {
			if next.Moment, err = readMoment(ctx, tx); err == nil {
				next.Contents, err = r.readAll(ctx, tx, next.Moment)
			}
			return err
		})
	}
	if err != nil {
		r.families, r.checksum = nil, ""
		return Reading{}, fmt.Errorf("read the catalog: %w", err)
	}
	r.last = next
	return next, nil
}

// Seeing returns a reading that shows a transaction that the log has delivered. The log has a commit before other
// sessions see it, and long before if it waits for a synchronous standby.
func (r *Reader) Seeing(ctx context.Context, xid uint32) (Reading, error) {
	r.mu.Lock()
	reading := r.last
	r.mu.Unlock()
	if reading.Serial > 0 && reading.Sees(xid) {
		return reading, nil
	}
	err := session.Poll(ctx, func() (seen bool, err error) {
		reading, err = r.Read(ctx)
		return reading.Sees(xid), err
	})
	return reading, err
}

// Describe is the package's Describe on the reader's connections.
func (r *Reader) Describe(ctx context.Context, column Column) (Column, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return Describe(ctx, r.pool, column)
}

// readAll lists the relations again only if one may have changed. Most transactions change none, and neither does
// publishing a table.
func (r *Reader) readAll(ctx context.Context, tx pgx.Tx, now Moment) (*Contents, error) {
	if r.Harmless.alone(r.last.Moment, now) && r.checksum != "" {
		return r.readContents(ctx, tx, 0, false)
	}
	checksum, err := readChecksum(ctx, tx)
	if err != nil {
		return nil, err
	}
	altered := checksum != r.checksum
	if altered {
		if r.entries, err = readEntries(ctx, tx, 0); err != nil {
			return nil, err
		}
		r.checksum = checksum
	}
	return r.readContents(ctx, tx, 0, altered)
}

func (r *Reader) readContents(ctx context.Context, db session.Querier, only uint32, altered bool) (*Contents, error) {
	publication, err := ReadPublication(ctx, db, r.server.Publication)
	if err != nil {
		return nil, err
	}
	members, err := readMembers(ctx, db, r.server.Version, publication.OID, only)
	if err != nil {
		return nil, err
	}
	families, strays := r.group(r.entries, members, publication)
	if err := r.refresh(ctx, db, families, altered); err != nil {
		return nil, err
	}
	contents := &Contents{Publication: publication, Tables: make(map[uint32]*Table, len(families)), Strays: strays}
	sources := make(map[uint32]makeup, len(families))
	for oid, f := range families {
		if !r.complete(f) {
			continue
		}
		sources[oid] = f.makeup()
		table := r.last.Tables[oid]
		if table == nil || r.families[oid] != sources[oid] {
			table = r.assemble(*f, publication)
		}
		contents.Tables[oid] = table
		if f.listed && (!f.selected || !table.Followable()) {
			strays[oid] = table.Name
		}
	}
	r.families = sources
	if publication == r.last.Publication && r.last.Tables != nil &&
		maps.Equal(contents.Tables, r.last.Tables) && maps.Equal(strays, r.last.Strays) {
		return r.last.Contents, nil
	}
	return contents, nil
}

// complete is false for a table that was dropped between two queries outside a transaction.
func (r *Reader) complete(f *family) bool {
	gone := func(e entry) bool { return r.details[e.OID].OID == 0 }
	return !gone(f.root) && !slices.ContainsFunc(f.partitions, gone)
}

// makeup changes with anything that a family's table is assembled from.
type makeup struct {
	membership       string
	filter           uint32
	generated        bool
	root, partitions string
}

func (f *family) makeup() makeup {
	var partitions strings.Builder
	for _, e := range f.partitions {
		partitions.WriteString(";" + e.Digest)
	}
	return makeup{f.membership, f.filter, f.generated, f.root.Digest, partitions.String()}
}

// group gathers the selected and the listed tables with their partitions. Listed partitions are strays.
func (r *Reader) group(entries []entry, members []member, publication Publication) (map[uint32]*family, map[uint32]schema.Name) {
	tables, schemas := make(map[uint32]member, len(members)), map[uint32]member{}
	for _, m := range members {
		if m.Schema {
			schemas[m.Target] = m
		} else {
			tables[m.Target] = m
		}
	}
	families, strays, parents := make(map[uint32]*family, len(r.families)), map[uint32]schema.Name{}, map[uint32]uint32{}
	for _, e := range entries {
		named, listed := tables[e.OID]
		if e.Parent != 0 {
			if parents[e.OID] = e.Parent; listed {
				strays[e.OID] = e.name()
			}
			continue
		}
		f := &family{root: e, selected: r.selects(e.name()), listed: listed, columns: named.Columns,
			generated: publication.Generated || publication.OID == 0 && r.server.PublishesGenerated()}
		if named.Filtered && schemas[e.Namespace].OID == 0 { // a published schema overrides it
			f.filter = named.OID
		}
		switch through := max(named.OID, schemas[e.Namespace].OID); {
		case through == 0 && !publication.AllTables:
		case r.server.OwnsPublication:
			f.membership = strconv.FormatUint(uint64(through), 10)
		default: // its options may have been changed and changed back
			f.membership = fmt.Sprintf("%d/%d", through, publication.Xmin)
		}
		if f.selected || listed {
			families[e.OID] = f
		}
	}
	for _, e := range entries {
		root := e.Parent
		for parents[root] != 0 {
			root = parents[root]
		}
		if f := families[root]; f != nil {
			f.partitions = append(f.partitions, e)
		}
	}
	return families, strays
}

// refresh brings the details and the types of the families up to date.
func (r *Reader) refresh(ctx context.Context, db session.Querier, families map[uint32]*family, altered bool) error {
	if !altered && r.holds(families) {
		return nil
	}
	digests, details := make(map[uint32]string, len(r.digests)), make(map[uint32]relation, len(r.details))
	var changed []uint32
	for _, f := range families {
		for _, e := range f.entries() {
			digests[e.OID] = e.Digest
			if r.digests[e.OID] == e.Digest && (!altered || !r.details[e.OID].printsUserType()) {
				details[e.OID] = r.details[e.OID]
			} else {
				changed = append(changed, e.OID)
			}
		}
	}
	if len(changed) > 0 {
		fresh, err := readRows[relation](ctx, db, detailsQuery, changed)
		if err != nil {
			return err
		}
		for _, d := range fresh {
			d.Attributes = slices.Clone(d.Attributes) // without the room that decoding left, since thousands are kept
			details[d.OID] = d
		}
	}
	r.digests, r.details = digests, details
	if !altered && len(changed) == 0 {
		return nil
	}
	return r.refreshTypes(ctx, db)
}

// holds reports whether the details of all the families have been read.
func (r *Reader) holds(families map[uint32]*family) bool {
	for oid := range families {
		if _, read := r.families[oid]; !read {
			return false
		}
	}
	return true
}

func (r *Reader) refreshTypes(ctx context.Context, db session.Querier) error {
	used, mayDiffer := map[uint32]bool{}, false
	for _, d := range r.details {
		for i := range d.Attributes {
			if oid := d.Attributes[i].TypeOID; oid != 0 && !used[oid] {
				used[oid] = true
				mayDiffer = mayDiffer || oid >= firstUserOID || r.types[oid].OID == 0
			}
		}
	}
	if !mayDiffer {
		return nil
	}
	types, err := readTypes(ctx, db, slices.Collect(maps.Keys(used)))
	if err != nil {
		return err
	}
	for oid, before := range r.types {
		if now, ok := types[oid]; ok && !reflect.DeepEqual(before, now) {
			r.families = nil
		}
	}
	r.types = types
	return nil
}
