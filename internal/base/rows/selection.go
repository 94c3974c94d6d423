package rows

// Selection is some rows of some pieces, which have not been copied out of them. No pick is Null.
type Selection struct {
	Pieces []Piece
	Picks  []Pick
}

// Whole selects every row of a piece.
func Whole(piece Piece) Selection {
	picks := make([]Pick, piece.Len)
	for row := range picks {
		picks[row].Row = int32(row)
	}
	return Selection{[]Piece{piece}, picks}
}

// Add appends the rows of another selection.
func (s *Selection) Add(other Selection) {
	first, from := int32(len(s.Pieces)), len(s.Picks)
	s.Pieces, s.Picks = append(s.Pieces, other.Pieces...), append(s.Picks, other.Picks...)
	for i := from; i < len(s.Picks); i++ {
		s.Picks[i].Source += first
	}
}

// Size is the memory that the selection holds on to, in bytes.
func (s Selection) Size() int64 {
	size := 8 * int64(len(s.Picks))
	for _, piece := range s.Pieces {
		size += piece.Size()
	}
	return size
}
