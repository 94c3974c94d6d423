package binlog

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailwater-cdc/tailwater/internal/base/rowsize"
)

// Action is what a rows event does.
type Action uint8

// The actions.
const (
	Insert Action = iota
	Update
	Delete
)

// Image is the stored form of one row: nil for a NULL, and for a column that the event leaves out.
type Image [][]byte

// Rows walks the rows of one event after another, in memory that it uses again.
type Rows struct {
	Action        Action
	SkipsCascades bool // the session had foreign_key_checks off
	Before, After Image

	table          *TableMap
	before, after  []byte // which columns each image has
	content, rest  []byte
	partial        bool
	patches        []bool // the after image holds JSON differences in this column
	events, values inflater
	scratch        []byte
}

var errRows = fmt.Errorf("%w: a row does not match its table map", ErrUnreadable)

// Open starts on an event. Any error of Rows is ErrUnreadable.
func (r *Rows) Open(e Event, table *TableMap) error {
	if e.Cut {
		return fmt.Errorf("%w: %s", ErrUnreadable, rowsize.Unread)
	}
	in := reader{data: e.Body}
	in.bytes(tableIDSize)
	r.table, r.SkipsCascades, r.partial = table, in.fixed(2)&2 != 0, e.Type == PartialUpdateRows
	extended := true
	switch {
	case r.partial:
		r.Action = Update
	case e.Type >= CompressedWriteRowsV1:
		r.Action, extended = Action(e.Type-CompressedWriteRowsV1)%3, e.Type >= CompressedWriteRows
	case e.Type >= WriteRows:
		r.Action = Action(e.Type - WriteRows)
	default:
		r.Action, extended = Action(e.Type-WriteRowsV1), false
	}
	if extended {
		in.bytes(in.fixed(2) - 2)
	}
	columns := len(table.fields)
	if in.packed() != uint64(columns) {
		return errRows
	}
	r.before = in.bytes(uint64(columns+7) / 8)
	if r.after = r.before; r.Action == Update {
		r.after = in.bytes(uint64(columns+7) / 8)
	}
	if r.content = in.data; e.Type >= CompressedWriteRowsV1 {
		var err error
		r.content, err = r.events.event(in.data)
		in.failed = in.failed || err != nil
	}
	if in.failed {
		return errRows
	}
	if cap(r.Before) < columns {
		r.Before, r.After, r.patches = make(Image, columns), make(Image, columns), make([]bool, columns)
	}
	r.Before, r.After, r.patches = r.Before[:columns], r.After[:columns], r.patches[:columns]
	clear(r.patches)
	r.Rewind()
	return nil
}

// Close lets go of a large event, which would otherwise stay in memory until the next rows arrive.
func (r *Rows) Close() {
	if max(len(r.content), cap(r.scratch), r.values.out.Cap()) > keptBuffer {
		*r = Rows{}
	}
}

// Rewind goes back to the event's first row.
func (r *Rows) Rewind() { r.rest = r.content }

// More reports whether there is another row.
func (r *Rows) More() bool { return len(r.rest) > 0 }

// InBefore reports whether the event's before images have the column.
func (r *Rows) InBefore(column int) bool { return hasBit(r.before, column) }

// InAfter reports whether the event's after images have the column.
func (r *Rows) InAfter(column int) bool { return hasBit(r.after, column) }

// Changed reports whether an update may have changed the column.
func (r *Rows) Changed(column int) bool {
	before, after := r.Before[column], r.After[column]
	return r.InAfter(column) && (!r.InBefore(column) || (before == nil) != (after == nil) || !bytes.Equal(before, after))
}

// Next reads a row: Before for a delete, After for an insert, and both for an update.
func (r *Rows) Next() error {
	left := len(r.rest)
	ok := r.Action == Insert || r.split(r.before, r.Before)
	ok = ok && (!r.partial || r.readPatchFlags())
	ok = ok && (r.Action == Delete || r.split(r.after, r.After))
	if !ok || len(r.rest) == left {
		return errRows
	}
	return nil
}

func (r *Rows) readPatchFlags() bool {
	in := reader{data: r.rest}
	clear(r.patches)
	if in.packed()&1 != 0 {
		var flags uint64
		documents := 0
		for i := range r.table.fields {
			if r.table.fields[i].storage != mysql.MYSQL_TYPE_JSON {
				continue
			}
			if documents%8 == 0 {
				flags = in.fixed(1)
			}
			r.patches[i] = flags&(1<<(documents%8)) != 0
			documents++
		}
	}
	r.rest = in.data
	return !in.failed
}

func (r *Rows) split(present []byte, image Image) bool {
	fields, count := r.table.fields, 0
	for i, b := range present {
		if spare := 8*(i+1) - len(fields); spare > 0 {
			b <<= spare
		}
		count += bits.OnesCount8(b)
	}
	data, nullsSize := r.rest, (count+7)/8
	if nullsSize > len(data) {
		return false
	}
	nulls, data, n := data[:nullsSize], data[nullsSize:], -1
	for i := range fields {
		has := hasBit(present, i)
		if has {
			n++
		}
		if !has || hasBit(nulls, n) {
			image[i] = nil
			continue
		}
		size := fields[i].size
		if prefix := fields[i].prefix; prefix > 0 {
			if prefix > len(data) {
				return false
			}
			size, data = int(littleEndian(data[:prefix])), data[prefix:]
		}
		if size > len(data) {
			return false
		}
		image[i], data = data[:size], data[size:]
	}
	r.rest = data
	return true
}
