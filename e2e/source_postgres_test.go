package e2e

import (
	"fmt"
	"strconv"
)

const postgresKeyedTables = `
SELECT relname FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid AND indisprimary
WHERE relnamespace = 'public'::regnamespace AND NOT relispartition AND relpersistence = 'p' ORDER BY 1`

// postgresColumnTypes follows each column through its domains, and one array, down to a plain type.
const postgresColumnTypes = `
WITH RECURSIVE walk (attnum, attname, type, typmod, dimensions, is_array, depth) AS (
	SELECT attnum, attname, atttypid, atttypmod, attndims::int, false, 0 FROM pg_attribute
	WHERE attrelid = to_regclass('public.' || quote_ident($1)) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
	UNION ALL
	SELECT attnum, attname, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(typmod, typtypmod),
		greatest(dimensions, typndims), is_array OR typtype <> 'd', depth + 1
	FROM walk JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A' AND NOT is_array
)
SELECT DISTINCT ON (attnum) attname, typname, typmod, dimensions, is_array
FROM walk JOIN pg_type t ON t.oid = type ORDER BY attnum, depth DESC`

var postgresKinds = map[string]kind{
	"bool": kindBool, "int2": kindInt, "int4": kindInt, "int8": kindLong, "float4": kindFloat, "float8": kindDouble,
	"date": kindDate, "time": kindTime, "timestamp": kindTimestamp, "timestamptz": kindTimestamptz,
	"bytea": kindBinary, "json": kindJSON, "jsonb": kindJSON,
}

func (s *source) postgresColumns(table string) []sourceColumn {
	s.t.Helper()
	var columns []sourceColumn
	for _, row := range s.query(postgresColumnTypes, table) {
		name, typeName, isArray := *row[0], *row[1], *row[4] == "true"
		typmod, err := strconv.Atoi(*row[2])
		must(s.t, err)
		dimensions, err := strconv.Atoi(*row[3])
		must(s.t, err)

		column := sourceColumn{name: name, kind: kindString, expression: postgresPrinted(s.quote(name))}
		if known, ok := postgresKinds[typeName]; ok {
			column.kind = known
		} else if typeName == "numeric" && typmod >= 0 && (typmod-4)>>16 <= 38 {
			column.kind = kindDecimal
		}
		switch {
		case isArray && dimensions > 1:
			column.kind, column.expression = kindJSON, fmt.Sprintf("to_json(%s)::text", s.quote(name))
		case isArray:
			column.list = true
			column.expression = fmt.Sprintf(
				"CASE WHEN %[1]s IS NOT NULL THEN to_json(ARRAY(SELECT %[2]s FROM (SELECT unnest(%[1]s) AS _element) _elements))::text END",
				s.quote(name), postgresPrinted("_element"))
		}
		columns = append(columns, column)
	}
	return columns
}

// postgresPrinted gives a value as the server prints it; a cast to text differs for some types.
func postgresPrinted(value string) string {
	return fmt.Sprintf("CASE WHEN num_nulls(%[1]s) = 0 THEN format('%%s', %[1]s) END", value)
}
