package layout

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tailwater-cdc/tailwater/schema"
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ name, dataset, table, column string }{
		{"Orders_2", "Orders_2", "Orders_2", "Orders_2"},
		{"注文", "_u6ce8_u6587", "注文", "注文"},
		{"order items-1", "order_items_1", "order items-1", "order items-1"},
		{"a.b#c`", "a_b_c_", "a_b_c_", "a_b#c_"},
		{"価格（円）", "_u4fa1_u683c_uff08_u5186_uff09", "価格_uff08円_uff09", "価格_uff08円_uff09"},
		{"_partition_id", "_partition_id", "_partition_id", "x_partition_id"},
		{"$table_x", "_table_x", "_table_x", "x_table_x"},
		{"_tw_synced_at", "_tw_synced_at", "_tw_synced_at", "x_tw_synced_at"},
	} {
		if d, tb, col := DatasetName(c.name), TableName(c.name), ColumnName(c.name); d != c.dataset || tb != c.table || col != c.column {
			t.Errorf("%q gives %q, %q and %q", c.name, d, tb, col)
		}
	}
	long := strings.Repeat("長", 200)
	if a, b := ColumnName(long+"a"), ColumnName(long+"b"); a == b || len(a) > 300 || !utf8.ValidString(a) {
		t.Errorf("long names give %q and %q", a, b)
	}
	if LabelValue("Pipeline") == LabelValue("pipeline") {
		t.Error("two pipelines share a label")
	}
}

func TestWidens(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"int", "long"}: true, {"long", "int"}: false, {"long", "double"}: false, {"float", "double"}: true,
		{"long", "decimal(19,0)"}: true, {"long", "decimal(20,2)"}: false, {"decimal(5,2)", "decimal(6,3)"}: true,
		{"decimal(5,2)", "decimal(5,3)"}: false, {"date", "timestamp"}: false, {"json", "string"}: false,
	} {
		from, _ := schema.ParseType(pair[0])
		to, _ := schema.ParseType(pair[1])
		if Widens(from, to) != want {
			t.Errorf("Widens(%s, %s) is not %v", from, to, want)
		}
	}
}
