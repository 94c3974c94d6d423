package sim

import (
	"fmt"

	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
)

// episode picks one. An episode leads a table into a state that single steps seldom reach, and has random steps meet it there.
func (g *generator) episode() func() {
	if g.related && g.chance(50) {
		return g.cascade
	}
	return pick(g, g.slowCopy, g.slowCopy, g.slowFlush, g.holdTable, g.runAhead, g.decision, g.goBack, g.duringTransaction,
		g.cheapCopy, g.cheapCopy, g.cheapCopy, g.backlog, g.hide, g.keptTable, g.filter)
}

// begin returns the table of an episode. After a sync, any copy of it needs a new cause.
func (g *generator) begin() string {
	if !g.running {
		g.start()
	}
	if g.chance(50) {
		g.direct("sync")
	}
	g.focus = g.table().Name
	return g.focus
}

func (g *generator) writeTo(name string) {
	if g.db.Catalog()[name] != nil {
		g.try(func() string { return g.changeOf(g.db.Catalog()[name]) })
	}
}

func (g *generator) meanwhile() {
	for range g.IntN(4) {
		g.direct("wait %s", pick(g, "30ms", "200ms", "500ms"))
		pick(g, g.write, g.transaction, g.next, g.next)()
	}
}

// anchor makes a table's spool durable, by a change of shape.
func (g *generator) anchor(name string) {
	g.try(func() string { return "ALTER TABLE " + name + " ADD COLUMN " + pick(g, "b", "c", "d", "e") + " int" })
}

// outage ends the process without a last checkpoint, and lets the source move on.
func (g *generator) outage() {
	g.direct("%s", pick(g, "kill", "cut"))
	for range g.IntN(3) {
		g.write()
	}
	if g.dialect == memsource.MySQL && g.chance(50) {
		g.direct("%s", pick(g, "failover", "failover lossy"))
	}
	g.start()
}

// perhaps arms a fault at one of the points, or none.
func (g *generator) perhaps(points ...string) {
	if g.chance(70) {
		g.direct("%s %s", pick(g, "fail", "fail", "crash"), pick(g, points...))
	}
}

func (g *generator) slowCopy() {
	name := g.begin()
	g.direct("stall %s on %s skip %d times 2 by 1s", pick(g, "source.estimate.done", "source.follow.done", "source.chunk", "source.chunk",
		"source.chunk.done", "sink.finish", "sink.assemble", "sink.swap", "sink.swap.done"), name, pick(g, 0, 0, 1))
	g.direct("backfill %s", name)
	g.meanwhile()
	pick(g, g.outage, g.meanwhile, g.meanwhile)()
}

func (g *generator) slowFlush() {
	name := g.begin()
	g.direct("stall %s on %s times 2 by 1s", pick(g, "sink.stamp.done", "sink.begin", "sink.write", "sink.commit", "sink.commit.done",
		"source.keys", "source.keys.done"), name)
	g.writeTo(name)
	pick(g, g.write, g.repair)()
	g.direct("sync &")
	g.meanwhile()
}

// migration is one that may need less than a whole copy.
func (g *generator) migration() {
	pick(g, g.alterColumn, g.alterColumn, g.alterValues, g.alterPart, g.renameTable, g.addConstant)()
}

func (g *generator) addConstant() {
	g.try(func() string {
		return fmt.Sprintf("%sALTER TABLE %s ADD COLUMN %s text DEFAULT %s", pick(g, "", "", "", "MISPROVEN "), g.table().Name, pick(g, "b", "c", "d", "e"), g.text())
	})
}

// cheapCopy has rows, faults and further migrations meet a copy that builds on the table.
func (g *generator) cheapCopy() {
	name := g.begin()
	if g.chance(60) {
		g.direct("stall %s times 2 by 1s", pick(g, "source.estimate.done", "source.chunk", "source.chunk.done", "source.keys.done", "sink.find",
			"sink.shadow.done", "sink.build", "sink.build.done", "sink.assemble", "sink.swap", "sink.commit", "sink.rename", "sink.rename.done"))
	}
	pick(g, func() {}, func() { g.writeTo(name) }, g.crash)()
	if g.migration(); g.keeps && g.chance(50) {
		g.lastWords(g.focus)
	}
	g.direct("%s", pick(g, "sync", "sync &", "sync &", "wait 2200ms"))
	for range g.IntN(4) {
		g.direct("wait %s", pick(g, "30ms", "200ms", "500ms"))
		pick(g, func() { g.writeTo(g.focus) }, func() { g.writeTo(g.focus) }, g.transaction, g.migration, g.next)()
	}
	pick(g, g.outage, g.sync, g.sync)()
}

// backlog has a restart meet several migrations, with rows between them.
func (g *generator) backlog() {
	g.begin()
	g.direct("%s", pick(g, "stop", "kill"))
	for range 1 + g.IntN(3) {
		pick(g, func() { g.writeTo(g.focus) }, g.write, func() {})()
		g.migration()
	}
	g.writeTo(g.focus)
	g.start()
}

func (g *generator) rule(t *memsource.Table) {
	g.direct("set %s %s.%s", pick(g, "exclude_columns", "hash_columns", "hash_columns", "cluster_by"), t.Name, g.column(t).Name)
	g.direct("wait 1s")
}

// hide edits the rules of a table that has caught up.
func (g *generator) hide() {
	name := g.begin()
	g.direct("sync")
	g.rule(g.db.Catalog()[name])
	g.meanwhile()
}

// filter has rows come to match a where, and stop matching it.
func (g *generator) filter() {
	name := g.begin()
	t := g.db.Catalog()[name]
	column := pick(g, t.Columns[0], t.Columns[len(t.Columns)-1], t.Columns[len(t.Columns)-1]).Name
	g.direct("set where %s.%s", t.Name, column)
	g.direct("wait 1s")
	for range 1 + g.IntN(4) {
		g.sql("UPDATE %s SET %s = %d WHERE %s = %d", t.Name, column, 1+g.IntN(keys), t.Columns[0].Name, 1+g.IntN(keys))
		pick(g, g.wait, g.wait, g.backfill, g.repair, g.migration, g.next)()
	}
}

// keptTable has rules, a removal or another table reach one that the source has dropped.
func (g *generator) keptTable() {
	name := g.begin()
	t := g.db.Catalog()[name]
	g.direct("sync")
	g.writeTo(t.Name)
	g.sql("DROP TABLE %s", t.Name)
	g.direct("%s", pick(g, "sync", "wait 1500ms"))
	for range 1 + g.IntN(2) {
		g.perhaps("sink.swap.done", "sink.build", "sink.drop.done", "sink.rename.done", "state.save")
		pick(g, func() { g.rule(t) }, func() { g.rule(t) }, func() { g.direct("remove %s", t.Name) }, func() { g.create(t.Name, "") },
			func() { g.sql("ALTER TABLE %s RENAME TO %s", g.table().Name, t.Name) })()
		pick(g, g.sync, g.wait, g.decide)()
	}
}

// holdTable has rows wait in the spool's files.
func (g *generator) holdTable() {
	name := g.begin()
	g.direct("pause %s", name)
	g.writeTo(name)
	g.meanwhile()
	g.anchor(name)
	g.writeTo(name)
	pick(g, g.outage, g.meanwhile, g.sync)()
	g.perhaps("disk.open", "disk.read", "disk.write", "sink.commit.done")
	g.direct("resume %s", name)
}

// runAhead has one table hold the checkpoint while others are committed or copied past it.
func (g *generator) runAhead() {
	held := g.begin()
	g.direct("pause %s", held)
	g.writeTo(held)
	g.writeTo(held)
	g.focus = g.another(held)
	g.writeTo(g.focus)
	if g.chance(50) {
		g.direct("sync")
	} else {
		g.direct("stall sink.assemble on %s by 5s", g.focus)
		g.direct("backfill %s", g.focus)
		g.direct("wait 1s")
	}
	g.outage()
	g.direct("resume %s", held)
}

func (g *generator) another(name string) string {
	for range 8 {
		if other := g.table().Name; other != name {
			return other
		}
	}
	return name
}

func (g *generator) decision() {
	g.direct("set %s", pick(g, "mode manual", "mode detect", "halt_on column_added column_retyped column_dropped", "backfill never"))
	name := g.begin()
	pick(g, g.alterColumn, g.alterColumn, g.alterColumn, g.alterKey, g.alterTable)()
	g.meanwhile()
	g.direct("%s", pick(g, "sync", "wait 1500ms"))
	pick(g, g.meanwhile, g.meanwhile, func() { g.openTransaction(name) })()
	g.perhaps("state.read", "state.save", "state.save.done", "sink.commit.done", "sink.swap.done")
	g.direct("%s %s", pick(g, "approve", "approve", "approve-no-backfill", "reject"), name)
	g.meanwhile()
}

// goBack has someone undo commits, perhaps across a gap or a copy.
func (g *generator) goBack() {
	name := g.begin()
	g.writeTo(name)
	pick(g, g.breakLog, g.breakLog, g.backfill, g.write)()
	g.direct("sync")
	pick(g, g.meanwhile, g.restart)()
	g.direct("rollback %s %d", name, 1+g.IntN(2))
}

func (g *generator) openTransaction(name string) {
	if t := g.db.Catalog()[name]; t != nil {
		length, end := pick(g, "4s", "4s", "15s"), pick(g, "; COMMIT", "; COMMIT HIDDEN '20s'")
		g.try(func() string {
			return "BEGIN; " + g.changeOf(t) + "; SLEEP '" + length + "'; " + g.changeOf(t) + end
		})
		g.direct("wait 300ms")
	}
}

func (g *generator) duringTransaction() {
	name := g.begin()
	if g.chance(40) { // a copy may begin while the transaction passes over the table's rows
		g.direct("stall source.estimate.done on %s by 2s", name)
		pick(g, g.breakLog, g.backfill, func() { g.direct("drop %s", name) })()
		g.direct("sync &")
		g.direct("wait 1s")
	}
	g.openTransaction(name)
	g.direct("%s %s", pick(g, "resume", "backfill", "approve"), pick(g, name, g.another(name)))
	g.meanwhile()
}

// cascade has a parent's rows go while its children are being written, searched and repaired.
func (g *generator) cascade() {
	g.begin()
	g.focus = pick(g, "t2", "t3")
	if g.chance(50) {
		g.writeTo(g.focus)
		g.anchor(g.focus)
		g.direct("%s", pick(g, "sync", "wait 200ms"))
	}
	g.direct("stall %s times 2 by 1s", pick(g, "sink.scan", "sink.scan.done", "sink.stamp", "source.keys", "source.keys.done", "sink.commit"))
	for range 1 + g.IntN(3) {
		parent, id := pick(g, "t1", "t1", "t2"), 1+g.IntN(keys)
		if g.chance(70) {
			g.sql("DELETE FROM %s WHERE id = %d", parent, id)
		} else {
			g.sql("UPDATE %s SET id = %d WHERE id = %d", parent, 1+g.IntN(keys), id)
		}
		pick(g, g.write, g.wait, g.backfill, g.next)()
	}
	g.direct("%s", pick(g, "sync &", "wait 1200ms"))
	pick(g, g.outage, g.meanwhile)()
}
