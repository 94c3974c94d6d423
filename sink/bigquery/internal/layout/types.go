package layout

import "github.com/tailwater-cdc/tailwater/schema"

// SQLType is a BigQuery type, as SQL spells it.
type SQLType string

// The types that columns are stored in.
const (
	Bool       SQLType = "BOOL"
	Int64      SQLType = "INT64"
	Float64    SQLType = "FLOAT64"
	Numeric    SQLType = "NUMERIC"
	BigNumeric SQLType = "BIGNUMERIC"
	Date       SQLType = "DATE"
	Time       SQLType = "TIME"
	DateTime   SQLType = "DATETIME"
	Timestamp  SQLType = "TIMESTAMP"
	String     SQLType = "STRING"
	JSON       SQLType = "JSON"
	Bytes      SQLType = "BYTES"
)

// SQLType is the type that the column is stored in.
func (c Column) SQLType() SQLType {
	t := c.Type
	if t.List || t.Kind == schema.JSON {
		if c.Key > 0 {
			return String // JSON values cannot be compared
		}
		return JSON
	}
	switch t.Kind {
	case schema.Boolean:
		return Bool
	case schema.Int, schema.Long:
		return Int64
	case schema.Float, schema.Double:
		return Float64
	case schema.Decimal:
		if t.Scale <= 9 && t.Precision-t.Scale <= 29 {
			return Numeric
		}
		return BigNumeric
	case schema.Date:
		return Date
	case schema.Time:
		return Time
	case schema.Timestamp:
		return DateTime
	case schema.TimestampTZ:
		return Timestamp
	case schema.Binary:
		return Bytes
	default:
		return String
	}
}

// Clusterable reports whether a table can be clustered by a column of this type.
func (t SQLType) Clusterable() bool { return t != Float64 && t != Bytes && t != Time && t != JSON }

// Widens reports whether every value of one type is also a value of another, by a plain CAST at most.
func Widens(from, to schema.Type) bool {
	switch {
	case from.List != to.List:
		return false
	case from == to, from.Kind == schema.Int && to.Kind == schema.Long, from.Kind == schema.Float && to.Kind == schema.Double:
		return true
	case to.Kind != schema.Decimal:
		return false
	case from.Kind == schema.Decimal:
		sameText := !from.List || from.Scale == to.Scale // a list holds its decimals as text
		return sameText && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	}
	digits := to.Precision - to.Scale
	return !from.List && (from.Kind == schema.Int && digits >= 10 || from.Kind == schema.Long && digits >= 19)
}
