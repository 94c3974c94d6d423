// Package position says where a reader stands in a server's log, and whether it can go on from there.
package position

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/binlog"
)

// Place is an offset in one server's log.
type Place struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

// Number is the number in the file's name.
func (p Place) Number() uint64 {
	number, _ := strconv.ParseUint(p.File[strings.LastIndexByte(p.File, '.')+1:], 10, 64) // 0 before any file is known
	return number
}

// Rank orders places. It leaves room for files of 256 GiB, and for 33 million of them.
func (p Place) Rank() uint64 { return p.Number()<<38 | p.Offset }

// Mode is how a stream is resumed, and how its Seq counts.
type Mode string

// The modes.
const (
	ByFile        Mode = "file"    // Seq is the place's rank
	ByGTID        Mode = "gtid"    // Seq is the size of the set
	ByMariaDBGTID Mode = "mariadb" // Seq counts transactions
)

// Mark is a point between two transactions.
type Mark struct {
	Seq uint64 `json:"seq"`
	Place
	Created uint32 `json:"created"` // when the file was begun, which tells it from a later one of the same name
	GTIDs   string `json:"gtids,omitempty"`
}

const tokenVersion = 1

// Token is what a cdc.Position holds.
type Token struct {
	Version int    `json:"v"`
	Mode    Mode   `json:"mode"`
	Server  string `json:"server"`
	Mark
	Rewind *Mark `json:"rewind,omitempty"` // before the oldest prepared transaction that has not ended
}

// Position is the token as the pipeline keeps it.
func (t Token) Position() cdc.Position {
	t.Version = tokenVersion
	text, _ := json.Marshal(t) //nolint:errchkjson // strings and numbers always encode
	return cdc.Position{Seq: t.Seq, Order: t.Server, Token: string(text)}
}

// Decode reads a position's token.
func Decode(position cdc.Position) (Token, error) {
	var t Token
	err := json.Unmarshal([]byte(position.Token), &t)
	switch {
	case t.Version > tokenVersion:
		return t, fmt.Errorf("the saved log position has format %d, from a newer Tailwater; upgrade", t.Version)
	case err != nil || t.Mode != ByFile && t.Mode != ByGTID && t.Mode != ByMariaDBGTID:
		return t, fmt.Errorf("%w: the saved position is not in a MySQL or MariaDB log", cdc.ErrGap)
	}
	return t, nil
}

// Cursor moves along a log.
type Cursor struct {
	mode    Mode
	mark    Mark
	set     *mysql.MysqlGTIDSet
	domains []mariaGTID
	changed bool // mark.GTIDs is out of date
}

// NewCursor starts at a mark.
func NewCursor(mode Mode, at Mark) (*Cursor, error) {
	c := &Cursor{mode: mode, mark: at}
	var err error
	switch mode {
	case ByGTID:
		c.set, err = parseSet(at.GTIDs)
	case ByMariaDBGTID:
		c.domains, err = parseMariaGTIDs(at.GTIDs)
	case ByFile:
	}
	return c, err
}

// Seq is the present Seq.
func (c *Cursor) Seq() uint64 { return c.mark.Seq }

// Move notes the place that has been read up to, between two transactions.
func (c *Cursor) Move(to Place, created uint32) {
	c.mark.Place, c.mark.Created = to, created
	if c.mode == ByFile {
		c.mark.Seq = to.Rank()
	}
}

// Count adds a finished transaction, which the server with that id wrote first.
func (c *Cursor) Count(opening binlog.Opening, server uint32) {
	switch c.mode {
	case ByFile:
		return
	case ByGTID:
		c.set.AddGTIDWithTag(opening.Source, opening.Tag, int64(opening.Number))
	case ByMariaDBGTID:
		c.domains = withGTID(c.domains, mariaGTID{domain: opening.Domain, server: server, number: opening.Number})
	}
	c.mark.Seq++
	c.changed = true
}

// Mark is where the cursor stands.
func (c *Cursor) Mark() Mark {
	if c.changed && c.mode == ByGTID {
		c.mark.GTIDs = c.set.String()
	} else if c.changed {
		c.mark.GTIDs = formatMariaGTIDs(c.domains)
	}
	c.changed = false
	return c.mark
}
