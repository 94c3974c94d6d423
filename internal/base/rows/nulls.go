package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Nulls tells which rows of some arrays are NULL, more quickly than the arrays do. A nil array is NULL throughout.
type Nulls struct {
	bitmaps []bitmap // nil if no array has a NULL
}

type bitmap struct {
	absent bool
	valid  []byte // nil if all are
	offset int
}

// NullsOf looks at the arrays that picks will name.
func NullsOf(sources []arrow.Array) (n Nulls) {
	for i, source := range sources {
		if source != nil && source.NullN() == 0 {
			continue
		}
		if n.bitmaps == nil {
			n.bitmaps = make([]bitmap, len(sources))
		}
		if n.bitmaps[i].absent = source == nil; source != nil {
			n.bitmaps[i].valid, n.bitmaps[i].offset = source.NullBitmapBytes(), source.Data().Offset()
		}
	}
	return n
}

// Has reports whether the row of a pick, which is not Null, is NULL.
func (n *Nulls) Has(pick Pick) bool {
	if n.bitmaps == nil {
		return false
	}
	b := &n.bitmaps[pick.Source]
	return b.absent || b.valid != nil && !bitutil.BitIsSet(b.valid, b.offset+int(pick.Row))
}

// Among reports whether some pick gives NULL.
func (n *Nulls) Among(picks []Pick) bool {
	if n.bitmaps == nil {
		var sources int32
		for _, pick := range picks {
			sources |= pick.Source
		}
		return sources < 0
	}
	for _, pick := range picks {
		if pick.Source < 0 || n.Has(pick) {
			return true
		}
	}
	return false
}
