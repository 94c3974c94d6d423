package e2e

import (
	"fmt"
	"strconv"
	"strings"
)

const mysqlKeyedTables = `
SELECT DISTINCT table_name FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_name = 'PRIMARY' ORDER BY 1`

const mysqlColumnTypes = `
SELECT column_name, data_type, column_type, coalesce(numeric_precision, 0) FROM information_schema.columns
WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position`

func (s *source) mysqlColumns(table string) []sourceColumn {
	s.t.Helper()
	var columns []sourceColumn
	for _, row := range s.query(mysqlColumnTypes, table) {
		precision, err := strconv.Atoi(*row[3])
		must(s.t, err)
		kind, format := mysqlKind(*row[1], strings.Contains(*row[2], "unsigned"), precision)
		columns = append(columns, sourceColumn{name: *row[0], kind: kind, expression: fmt.Sprintf(format, s.quote(*row[0]))})
	}
	return columns
}

// mysqlKind returns a type's kind, and the format of the expression that reads it.
func mysqlKind(dataType string, unsigned bool, precision int) (kind, string) {
	const (
		text   = "CAST(%s AS CHAR)"
		number = "CAST(%s + 0 AS CHAR)" // without the padding of ZEROFILL
		bits   = "CAST(%s AS UNSIGNED)"
	)
	switch dataType {
	case "tinyint", "smallint", "mediumint", "int", "year":
		return kindInt, number
	case "bigint":
		if unsigned {
			return kindUnsigned, number
		}
		return kindLong, number
	case "bit":
		switch precision {
		case 1:
			return kindBool, bits
		case 64:
			return kindUnsigned, bits
		}
		return kindLong, bits
	case "decimal":
		if precision <= 38 {
			return kindDecimal, number
		}
	case "float":
		return kindFloat, "CAST(%s AS DOUBLE)"
	case "double":
		return kindDouble, "CAST(%s AS DOUBLE)"
	case "date":
		return kindDate, text
	case "datetime":
		return kindTimestamp, text
	case "timestamp":
		return kindTimestamptz, text
	case "json":
		return kindJSON, text
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return kindBinary, "HEX(%s)"
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geomcollection", "geometrycollection":
		return kindBinary, "HEX(SUBSTRING(%s, 5))" // WKB follows four bytes of SRID
	}
	return kindString, text
}
