package pipeline

// A failover leads to a server whose log is the same up to the checkpoint. Past it, a Seq may stand for other
// transactions than before, so a table that had got further can neither keep its rows nor skip by its position.

// reorder handles a failover that the reader met at the Seq. The caller saves.
func (s *session) reorder(at uint64) {
	s.progress.ReorderedAt, s.progressMoved = &at, true
	for _, t := range s.sorted() {
		t.returnsAt = min(t.returnsAt, at)
		if t.through > at || t.applied > at {
			t.through = min(t.through, at)
			s.disown(t)
		}
	}
}

// strayed reports whether a commit was made past the point of the last failover, from the earlier server's log.
func (s *session) strayed(st stamp) bool {
	at := s.progress.ReorderedAt
	return at != nil && st.Epoch == s.progress.Epoch && st.Order != s.head.Order && st.Seq > *at
}

// disown has a table copied again, and its position ignored. The caller saves.
func (s *session) disown(t *table) {
	t.spool.Reset()
	t.applied, t.activity.Committed, t.activity.Disowned = 0, 0, t.stamp.Seq
	s.update.Activity = append(s.update.Activity, t.activity)
	s.anchor(t).Lost("after a failover it cannot be told which transactions it already has", s.surroundings(t, s.place(t)), &s.journal)
}
