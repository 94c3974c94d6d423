package binlog

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/charset"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/layout"
	"github.com/tailwater-cdc/tailwater/schema"
)

const (
	typeCompressedBlob    = 140
	typeCompressedVarchar = 141
	tableIDSize           = 6
	maxColumns            = 4096
)

// ErrUnreadable means that a table's rows cannot be decoded, although the log around them is sound.
var ErrUnreadable = errors.New("its rows in the log cannot be read")

// TableID returns the number that ties a table map to the rows events after it.
func TableID(e Event) uint64 { return littleEndian(e.Body[:min(tableIDSize, len(e.Body))]) }

// TableName returns the table that a table map describes.
func TableName(e Event) (schema.Name, error) {
	r := reader{data: e.Body}
	return readName(&r), r.err()
}

func readName(r *reader) schema.Name {
	r.bytes(tableIDSize + 2)
	database := string(r.bytes(r.fixed(1)))
	r.bytes(1)
	name := schema.Name{Schema: database, Table: string(r.bytes(r.fixed(1)))}
	r.bytes(1)
	return name
}

// TableMap is the shape of a table's rows in the log.
type TableMap struct {
	// Columns include hidden ones. Their key may be a unique index that stands in for a missing primary key.
	Columns []layout.Column
	fields  []field
}

// field is how one column is stored.
type field struct {
	storage    byte // the server's type code
	size       int  // bytes of the value, if that is fixed
	prefix     int  // otherwise, bytes of its length
	compressed bool
	unsigned   bool
	length     int
	scale      int
	kind       schema.Kind
	padded     int              // a BINARY loses its trailing zeros
	convert    *charset.Charset // nil if the bytes are right as they are
	labels     [][]byte
	collation  uint64
}

// Charsets finds the character set of a collation, or nil.
type Charsets func(collation uint64) (*charset.Charset, error)

// ParseTableMap reads a table map with full metadata. Any error but ErrUnreadable comes from charsets.
func ParseTableMap(body []byte, mariaDB bool, charsets Charsets) (*TableMap, error) {
	r := reader{data: body}
	readName(&r)
	types := r.bytes(r.packed())
	metadata := reader{data: r.bytes(r.packed())}
	nullable := r.bytes(uint64(len(types)+7) / 8)
	if r.failed || len(types) == 0 || len(types) > maxColumns {
		return nil, fmt.Errorf("%w: malformed table map", ErrUnreadable)
	}
	m := &TableMap{Columns: make([]layout.Column, len(types)), fields: make([]field, len(types))}
	for i, storage := range types {
		m.fields[i].storage, m.Columns[i].NotNull = storage, !hasBit(nullable, i)
		if !m.fields[i].describe(&m.Columns[i], &metadata) || metadata.failed {
			return nil, fmt.Errorf("%w: column %d has the unknown type %d", ErrUnreadable, i+1, storage)
		}
	}
	for r.more() {
		kind, value := r.fixed(1), reader{data: r.bytes(r.packed())}
		if m.readOptional(kind, &value, mariaDB); r.failed || value.failed {
			return nil, fmt.Errorf("%w: malformed table map", ErrUnreadable)
		}
	}
	if m.Columns[0].Name == "" {
		return nil, fmt.Errorf("%w: they were logged without binlog_row_metadata=FULL", ErrUnreadable)
	}
	for i := range m.fields {
		if err := m.fields[i].finish(&m.Columns[i], charsets); err != nil {
			return nil, err
		}
	}
	return m, nil
}

var plainTypes = map[byte]struct {
	base string
	size int
}{
	mysql.MYSQL_TYPE_TINY: {"tinyint", 1}, mysql.MYSQL_TYPE_SHORT: {"smallint", 2}, mysql.MYSQL_TYPE_INT24: {"mediumint", 3},
	mysql.MYSQL_TYPE_LONG: {"int", 4}, mysql.MYSQL_TYPE_LONGLONG: {"bigint", 8}, mysql.MYSQL_TYPE_YEAR: {"year", 1},
	mysql.MYSQL_TYPE_FLOAT: {"float", 4}, mysql.MYSQL_TYPE_DOUBLE: {"double", 8}, mysql.MYSQL_TYPE_DATE: {"date", 3},
	mysql.MYSQL_TYPE_TIME: {"time", 3}, mysql.MYSQL_TYPE_DATETIME: {"datetime", 8}, mysql.MYSQL_TYPE_TIMESTAMP: {"timestamp", 4},
	mysql.MYSQL_TYPE_TIME2: {"time", 3}, mysql.MYSQL_TYPE_DATETIME2: {"datetime", 5}, mysql.MYSQL_TYPE_TIMESTAMP2: {"timestamp", 4},
	mysql.MYSQL_TYPE_JSON: {"json", 0}, mysql.MYSQL_TYPE_GEOMETRY: {"geometry", 0}, mysql.MYSQL_TYPE_VECTOR: {"vector", 0},
}

// describe reads a column's own metadata, and reports whether it makes sense.
func (f *field) describe(c *layout.Column, metadata *reader) bool {
	plain, known := plainTypes[f.storage]
	c.Base, f.size = plain.base, plain.size
	f.compressed = f.storage == typeCompressedBlob || f.storage == typeCompressedVarchar
	switch f.storage {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		metadata.bytes(1)
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_DATETIME2, mysql.MYSQL_TYPE_TIMESTAMP2:
		c.Length = int(metadata.fixed(1))
		f.size += (c.Length + 1) / 2
		return c.Length <= 6
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		c.Base, c.Length, c.Scale = "decimal", int(metadata.fixed(1)), int(metadata.fixed(1))
		f.size = decimalSize(c.Length, c.Scale)
		return f.size > 0
	case mysql.MYSQL_TYPE_BIT:
		c.Base, c.Length = "bit", int(metadata.fixed(1)+8*metadata.fixed(1))
		f.size = (c.Length + 7) / 8
		return c.Length > 0 && c.Length <= 64
	case mysql.MYSQL_TYPE_BLOB, typeCompressedBlob, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		if f.prefix = int(metadata.fixed(1)); !known {
			f.storage, c.Base = mysql.MYSQL_TYPE_BLOB, "text"
		}
		return f.prefix >= 1 && f.prefix <= 4
	case mysql.MYSQL_TYPE_VARCHAR, typeCompressedVarchar:
		f.storage, c.Base, c.Length = mysql.MYSQL_TYPE_VARCHAR, "varchar", int(metadata.fixed(2))
		if f.prefix = 1 + min(c.Length>>8, 1); f.compressed {
			c.Length--
		}
		return true
	case mysql.MYSQL_TYPE_STRING:
		return f.describeString(c, byte(metadata.fixed(1)), int(metadata.fixed(1)))
	}
	return known
}

func (f *field) describeString(c *layout.Column, actual byte, size int) bool {
	switch actual {
	case mysql.MYSQL_TYPE_ENUM:
		f.storage, f.size, c.Base = actual, size, "enum"
	case mysql.MYSQL_TYPE_SET:
		f.storage, f.size, c.Base = actual, size, "set"
	default: // two bits of the type carry the top of the length
		c.Base, c.Length = "char", size|int(actual&0x30^0x30)<<4
		f.prefix = 1 + min(c.Length>>8, 1)
		return true
	}
	return size >= 1 && size <= 8
}

var geometries = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection",
}

func (m *TableMap) readOptional(kind uint64, r *reader, mariaDB bool) {
	const (
		signedness = iota + 1
		defaultCharset
		columnCharsets
		names
		setLabels
		enumLabels
		geometryTypes
		simpleKey
		prefixedKey
		defaultLabelCharset
		labelCharsets
	)
	switch kind {
	case signedness:
		for n, i := range m.having(layout.Integer, layout.Year, layout.Decimal, layout.Float) {
			m.Columns[i].Unsigned = n/8 < len(r.data) && r.data[n/8]&(0x80>>(n%8)) != 0 && m.Columns[i].Base != "year"
		}
	case defaultCharset, columnCharsets:
		families := []layout.Family{layout.Text, layout.Bytes}
		if mariaDB {
			families = append(families, layout.Geometry)
		}
		m.readCollations(r, m.having(families...), kind == defaultCharset)
	case defaultLabelCharset, labelCharsets:
		m.readCollations(r, m.having(layout.Enum, layout.Set), kind == defaultLabelCharset)
	case names:
		for i := range m.Columns {
			m.Columns[i].Name = string(r.bytes(r.packed()))
		}
	case setLabels:
		m.readLabels(r, m.having(layout.Set))
	case enumLabels:
		m.readLabels(r, m.having(layout.Enum))
	case geometryTypes:
		for _, i := range m.having(layout.Geometry) {
			m.Columns[i].Base = geometries[r.packed()%uint64(len(geometries))]
		}
	case simpleKey, prefixedKey:
		for place := 1; r.more(); place++ {
			if i := r.packed(); i < uint64(len(m.Columns)) {
				m.Columns[i].Key = place
			}
			if kind == prefixedKey {
				r.packed()
			}
		}
	}
}

func (m *TableMap) having(families ...layout.Family) []int {
	var found []int
	for i, c := range m.Columns {
		for _, family := range families {
			if c.Family() == family {
				found = append(found, i)
			}
		}
	}
	return found
}

func (m *TableMap) readCollations(r *reader, columns []int, withDefault bool) {
	if !withDefault {
		for _, i := range columns {
			m.fields[i].collation = r.packed()
		}
		return
	}
	usual := r.packed()
	for _, i := range columns {
		m.fields[i].collation = usual
	}
	for r.more() {
		if n, collation := r.packed(), r.packed(); n < uint64(len(columns)) {
			m.fields[columns[n]].collation = collation
		}
	}
}

func (m *TableMap) readLabels(r *reader, columns []int) {
	for _, i := range columns {
		for count := r.packed(); count > 0 && !r.failed; count-- {
			m.fields[i].labels = append(m.fields[i].labels, r.bytes(r.packed()))
		}
	}
}

// finish applies the character set, which tells text from bytes.
func (f *field) finish(c *layout.Column, charsets Charsets) error {
	if family := c.Family(); family == layout.Text || family == layout.Enum || family == layout.Set {
		set, err := charsets(f.collation)
		if err != nil {
			return err
		}
		if set == nil {
			return fmt.Errorf("%w: column %s has the unknown collation %d", ErrUnreadable, c.Name, f.collation)
		}
		f.applyCharset(c, set)
	}
	f.unsigned, f.length, f.scale, f.kind = c.Unsigned, c.Length, c.Scale, c.Type().Kind
	return nil
}

func (f *field) applyCharset(c *layout.Column, set *charset.Charset) {
	binary := set.Name == "binary"
	c.Charset, c.Length = set.Name, c.Length/set.MaxBytes
	if !set.Unconverted() {
		f.convert = set
	}
	for i, label := range f.labels {
		f.labels[i] = set.Append(nil, label)
		c.Labels = append(c.Labels, string(f.labels[i]))
	}
	switch {
	case c.Base == "text":
		c.Base = layout.LargeObject(f.prefix, binary)
	case c.Base == "varchar" && binary:
		c.Base = "varbinary"
	case c.Base == "char" && binary:
		c.Base, f.padded = "binary", c.Length
	}
	if c.Family() == layout.Bytes {
		c.Charset = ""
	}
}
