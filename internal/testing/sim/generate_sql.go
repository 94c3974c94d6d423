package sim

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
	"github.com/tailwater-cdc/tailwater/schema"
)

// keys is so few that changes often meet.
const keys = 7

func (g *generator) value(c memsource.Column) string {
	g.serial++
	switch {
	case !c.NotNull && g.chance(10):
		return "NULL"
	case c.Type.Kind == schema.String:
		return fmt.Sprintf("'%s%d%s'", markStart, g.serial, markEnd)
	case c.Name == "p" || c.Name == "id":
		return strconv.Itoa(1 + g.IntN(keys))
	case c.Type.Kind == schema.Long && g.chance(30):
		return strconv.Itoa(5_000_000_000 + g.serial)
	}
	return strconv.Itoa(g.serial)
}

func (g *generator) row(t *memsource.Table, id int) string {
	var values []string
	for _, c := range t.Columns {
		if c.Name == "id" {
			values = append(values, strconv.Itoa(id))
		} else {
			values = append(values, g.value(c))
		}
	}
	return "(" + strings.Join(values, ", ") + ")"
}

// column picks a column, and seldom the first.
func (g *generator) column(t *memsource.Table) memsource.Column {
	if len(t.Columns) == 1 || g.chance(8) {
		return t.Columns[0]
	}
	return pick(g, t.Columns[1:]...)
}

func (g *generator) change() string { return g.changeOf(g.table()) }

func (g *generator) changeOf(t *memsource.Table) string {
	first, where := t.Columns[0], ""
	if len(t.Rows) > 0 {
		if value := pick(g, t.Rows...)[0]; value != memsource.Null {
			where = fmt.Sprintf(" WHERE %s = '%s'", first.Name, value)
		}
	}
	switch n := pick(g, g.IntN(100), g.IntN(100), g.favourite); {
	case n < 35 || where == "":
		return fmt.Sprintf("INSERT INTO %s VALUES %s", t.Name, g.row(t, 1+g.IntN(keys)))
	case n < 53:
		return "DELETE FROM " + t.Name + where
	case n < 68:
		return fmt.Sprintf("UPDATE %s SET %s = %s%s", t.Name, first.Name, g.value(first), where)
	case n < 70:
		return "TRUNCATE TABLE " + t.Name
	case n < 74:
		where = ""
	}
	c := g.column(t)
	return fmt.Sprintf("UPDATE %s SET %s = %s%s", t.Name, c.Name, g.value(c), where)
}

// try makes a few attempts at a statement that the database takes.
func (g *generator) try(statement func() string) {
	for range 4 {
		if g.sql("%s", statement()) {
			return
		}
	}
}

func (g *generator) write() { g.try(g.change) }

func (g *generator) transaction() {
	g.try(func() string {
		return "BEGIN; " + g.change() + "; " + pick(g, "", g.change()+"; ", g.change()+"; "+g.change()+"; ") +
			pick(g, "COMMIT", "COMMIT HIDDEN '300ms'", "COMMIT HIDDEN '5s'")
	})
}

// lastWords is a transaction that updates a row and then deletes it.
func (g *generator) lastWords(name string) {
	if t := g.db.Catalog()[name]; t != nil && len(t.Rows) > 0 {
		c, where := g.column(t), fmt.Sprintf("WHERE %s = '%s'", t.Columns[0].Name, pick(g, t.Rows...)[0])
		g.sql("BEGIN; UPDATE %s SET %s = %s %s; DELETE FROM %[1]s %[4]s; COMMIT", name, c.Name, g.value(c), where)
	}
}

func (g *generator) longTransaction() {
	length := pick(g, "500ms", "3s", "3s", "20s")
	g.try(func() string { return fmt.Sprintf("BEGIN; %s; SLEEP '%s'; %s; COMMIT", g.change(), length, g.change()) })
	if g.chance(40) {
		g.wait()
		pick(g, g.pause, g.decide, g.backfill)()
	}
}

func (g *generator) clause(t *memsource.Table) string {
	name, c := pick(g, "a", "b", "c", "d", "n"), g.column(t)
	switch g.IntN(10) {
	case 0, 1:
		return fmt.Sprintf("ADD COLUMN %s %s", name, pick(g, "text", "varchar(20)", "int"))
	case 2, 3:
		return fmt.Sprintf("ADD COLUMN %s %s%s", name, pick(g, "text DEFAULT "+g.text(), "text DEFAULT "+g.text(), "int DEFAULT 1"), pick(g, "", "", " PER ROW"))
	case 4, 5:
		return "DROP COLUMN " + c.Name
	case 6, 7:
		return fmt.Sprintf("RENAME COLUMN %s TO %s", c.Name, name)
	}
	if c.Name == "p" || c.Name == "id" { // a foreign key needs like values on both sides
		return fmt.Sprintf("ALTER COLUMN %s TYPE %s", c.Name, pick(g, "bigint", "bigint", "bigint", "decimal(20,0)"))
	}
	return fmt.Sprintf("ALTER COLUMN %s TYPE %s%s", c.Name, pick(g, "bigint", "bigint", "decimal(20,0)", "int", "text", "varchar(30)"), pick(g, "", "", " USING APPEND '0'"))
}

func (g *generator) alterColumn() {
	g.try(func() string {
		t := g.table()
		statement := fmt.Sprintf("ALTER TABLE %s %s", t.Name, g.clause(t))
		if g.chance(20) {
			statement += ", " + g.clause(t)
		}
		return pick(g, "", "", "", "", "", "", "", "UNTRACED ", "UNPROVEN ", "PROVEN ") + statement
	})
}

func (g *generator) text() string {
	return g.value(memsource.Column{Column: schema.Column{Type: schema.Type{Kind: schema.String}, NotNull: true}})
}

// manner says how the source learns of a change that leaves the shape as it was.
func (g *generator) manner() string {
	return pick(g, "", "", "", "", "UNPROVEN ") + pick(g, "", "", "", "EARLY ", "LATE ")
}

// alterValues changes the values of a column without row events.
func (g *generator) alterValues() {
	g.try(func() string {
		t := g.table()
		c := g.column(t)
		statement := fmt.Sprintf("%sALTER TABLE %s ALTER COLUMN %s ", g.manner(), t.Name, c.Name)
		switch choice := g.IntN(5); {
		case c.Name == "p" || c.Name == "id": // a foreign key needs like values on both sides
			return statement + "TYPE " + c.Declared
		case choice == 0:
			return statement + "TYPE " + c.Declared + " USING APPEND '0'"
		case choice < 3 && len(t.Rows) > 0 && c.Type.Kind == schema.String:
			if label := pick(g, t.Rows...)[t.Find(c.Name)]; label != memsource.Null {
				return fmt.Sprintf("%sRENAME VALUE '%s' TO %s", statement, label, g.text())
			}
		}
		c.NotNull = true
		return statement + "SET NOT NULL" + pick(g, "", " FILL "+g.value(c), " FILL "+g.value(c))
	})
}

func (g *generator) alterPart() {
	g.try(func() string {
		t, from := g.table(), 1+g.IntN(keys)
		before, verb, rows := from+1+g.IntN(3), pick(g, "DROP", "DROP", "VACUUM", "ATTACH", "ATTACH", "ATTACH"), ""
		if verb == "ATTACH" && g.chance(60) && !g.related { // MySQL has no partitions beside foreign keys
			rows = " VALUES " + g.row(t, from) + pick(g, "", ", "+g.row(t, from+1))
		}
		return fmt.Sprintf("%sALTER TABLE %s %s PARTITION id FROM %d TO %d%s", g.manner(), t.Name, verb, from, before, rows)
	})
}

func (g *generator) renameTable() {
	name, other := g.table().Name, pick(g, "t1", "t2", "t3", "t4", "t5")
	if g.sql("ALTER TABLE %s RENAME TO %s", name, other) && g.focus == name {
		g.focus = other
	}
}

func (g *generator) alterKey() {
	g.try(func() string {
		t := g.table()
		first, other := t.Columns[0].Name, g.column(t).Name
		add := pick(g, ", ADD PRIMARY KEY ("+first+")", ", ADD PRIMARY KEY ("+other+")", ", ADD PRIMARY KEY ("+other+", "+first+")", "")
		if first == other {
			add = ", ADD PRIMARY KEY (" + first + ")"
		}
		return "ALTER TABLE " + t.Name + " DROP PRIMARY KEY" + add
	})
}

func (g *generator) alterTable() {
	name, other := g.table().Name, pick(g, "t1", "t2", "t3", "t4")
	switch g.IntN(6) {
	case 0:
		g.create(other, "")
	case 1:
		g.sql("DROP TABLE %s", name)
	case 2:
		g.renameTable()
	case 3:
		g.sql("DROP TABLE %s", name)
		g.create(name, pick(g, "", ", b text"))
	default:
		g.try(func() string { return "UNLOGGED " + g.change() })
	}
}
