package track

import (
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/layout"
	"github.com/tailwater-cdc/tailwater/schema"
)

// doubt is a table that is to be read from the catalog.
type doubt struct {
	epoch     int
	contested bool // a statement has already overtaken one reading of it
}

// Reading is what the catalog said, once everything streamed before had become visible.
type Reading struct {
	Stamp  uint64 // the rank of the end of the log, after the read
	Names  []schema.Name
	Tables map[schema.Name]layout.Table // of Names, those that exist
	Keys   map[schema.Name][]layout.ForeignKey
	// Pinned says that the table's metadata lock was held until the stamp was taken, so the reading is right at the
	// stamp whatever statements lie before it.
	Pinned bool

	overtaken map[schema.Name]bool
}

func (t *Tracker) doubt(name schema.Name) {
	if _, doubted := t.doubts[name]; !doubted && name.Table != "" && t.selects(name) {
		t.epoch++
		t.doubts[name] = doubt{epoch: t.epoch}
	}
}

func (t *Tracker) doubtAll() {
	if t.survey == 0 {
		t.epoch++
		t.survey = t.epoch
	}
}

// touch notes that a statement named the table.
func (t *Tracker) touch(name schema.Name) {
	t.doubt(name)
	delete(t.absent, name)
	for _, reading := range t.readings {
		reading.overtaken[name] = true
	}
	for view := range t.views {
		t.doubt(view)
	}
}

// Suspect has a table read from the catalog again, which finds a change that bypassed the log.
func (t *Tracker) Suspect(name schema.Name) { t.doubt(name) }

// Epoch orders doubts.
func (t *Tracker) Epoch() int { return t.epoch }

// Settled reports whether every doubt up to the epoch has been resolved.
func (t *Tracker) Settled(epoch int) bool {
	for _, d := range t.doubts {
		if d.epoch <= epoch {
			return false
		}
	}
	return t.survey == 0 || t.survey > epoch
}

// WantsReading reports whether there are doubts, and no reading that could resolve some is still ahead.
func (t *Tracker) WantsReading() bool {
	return len(t.readings) == 0 && (t.survey != 0 || len(t.doubts) > 0)
}

// WantsSurvey reports whether the list of tables is to be read, and given to Survey.
func (t *Tracker) WantsSurvey() bool { return t.survey != 0 }

// Survey puts in doubt the tables that exist, and those that did.
func (t *Tracker) Survey(existing []schema.Name) {
	for _, name := range slices.Concat(existing, t.names()) {
		t.doubts[name] = doubt{epoch: t.survey}
	}
	t.survey = 0
}

// Doubted lists the tables to read, apart from them those that statements keep overtaking.
func (t *Tracker) Doubted() (calm, contested []schema.Name) {
	for _, name := range slices.SortedFunc(maps.Keys(t.doubts), schema.Name.Compare) {
		if t.doubts[name].contested {
			contested = append(contested, name)
		} else {
			calm = append(calm, name)
		}
	}
	return calm, contested
}

// Offer keeps a reading until the log reaches its stamp. Readings come in the order of their stamps.
func (t *Tracker) Offer(reading *Reading) {
	reading.overtaken = map[schema.Name]bool{}
	t.readings = append(t.readings, reading)
	if t.surveyed {
		return
	}
	// No origin holds the keys between tables that nothing announced depended on, and a statement may yet tie them in.
	t.surveyed = true
	t.version++
	for child, keys := range reading.Keys {
		for _, key := range keys {
			if t.tables[child] == nil {
				t.keys.add(key)
			}
		}
	}
}

// TablesAtOnce bounds the memory of a migration of many tables, since the handler holds a transaction's shapes together.
const TablesAtOnce = 256

// Reach applies readings that the log has been read up to, and reports whether it has left some for the next
// transaction. It is called between transactions.
func (t *Tracker) Reach(rank uint64) (more bool, err error) {
	for taken := 0; len(t.readings) > 0 && t.readings[0].Stamp <= rank; {
		if taken >= TablesAtOnce {
			return true, nil
		}
		reading := t.readings[0]
		taken, t.readings[0] = taken+len(reading.Names), nil
		if t.readings = t.readings[1:]; len(reading.Names) == 0 {
			continue
		}
		if err := t.adopt(reading); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (t *Tracker) adopt(reading *Reading) error {
	t.version++
	if reading.Pinned {
		delete(reading.overtaken, reading.Names[0])
	}
	unread, surprising := t.adoptKeys(reading)
	if err := t.StaleWithChildren(surprising, "a foreign key that the log did not show may have changed its rows"); err != nil {
		return err
	}
	for _, name := range reading.Names {
		if reading.overtaken[name] {
			t.doubts[name] = doubt{epoch: t.doubts[name].epoch, contested: true}
			continue
		}
		if e := t.tables[name]; e != nil {
			e.through = 0 // an earlier stream cannot have been past the end of the log
		}
		if err := t.settle(name, reading); err != nil {
			return err
		}
		delete(t.doubts, name)
	}
	for _, name := range unread {
		t.doubt(name)
	}
	return t.saveKeys()
}

// adoptKeys returns the children whose keys the reading does not settle, and those that have keys which were not known.
func (t *Tracker) adoptKeys(reading *Reading) (unread, surprising []schema.Name) {
	for _, name := range reading.Names {
		if _, read := reading.Keys[name]; !read {
			unread = append(unread, name)
		}
	}
	for child, keys := range reading.Keys {
		overtaken := func(key layout.ForeignKey) bool { return reading.overtaken[key.Parent] }
		if reading.overtaken[child] || slices.ContainsFunc(keys, overtaken) {
			unread = append(unread, child)
			continue
		}
		if slices.ContainsFunc(keys, func(key layout.ForeignKey) bool { return !t.keys.covers(key) }) {
			surprising = append(surprising, child)
		}
		if t.keys[child] = keys; len(keys) == 0 {
			delete(t.keys, child)
		}
	}
	return unread, surprising
}

func (t *Tracker) settle(name schema.Name, reading *Reading) error {
	e, statement := t.tables[name], t.created[name]
	delete(t.created, name)
	now, exists := reading.Tables[name]
	var lineage []cdc.Lineage
	switch {
	case !exists && e == nil:
		t.markAbsent(name)
		return nil
	case !exists:
		return t.drop(name, e.Statement)
	case e == nil:
		e = &entry{origin: origin{Statement: statement}}
	case e.Lost, e.Table.Unfollowable != now.Unfollowable:
	case e.Intent != nil:
		lineage = e.Intent.lineage(e.Table, now)
	case e.Table.Same(now):
		lineage = sameColumns(now)
		if e.expected().markRecomputed(e.Table, now, lineage) {
			break
		}
		now.Columns = slices.Clone(now.Columns)
		for i := range now.Columns {
			now.Columns[i].Serial = e.Table.Columns[i].Serial
		}
		e.Table = now
		return t.save(name, e)
	}
	return t.reshape(name, e, now, lineage)
}

// maxAbsent bounds what is remembered of an application that keeps making and dropping tables.
const maxAbsent = 4096

func (t *Tracker) markAbsent(name schema.Name) {
	if len(t.absent) >= maxAbsent {
		clear(t.absent)
	}
	t.absent[name] = true
}
