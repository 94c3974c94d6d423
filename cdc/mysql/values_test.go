package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/testing/cdctest"
	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
)

// typeCase is a column type, and pairs of a literal and the text that it must arrive as. An empty text asks only that
// the log and the copy agree.
type typeCase struct {
	declared string
	values   []string
}

var commonTypes = []typeCase{
	{"tinyint(1)", []string{"-128", "-128", "127", "127"}},
	{"year", []string{"0", "0", "2155", "2155"}},
	{"mediumint", []string{"-8388608", "-8388608"}},
	{"int(5) zerofill", []string{"7", "7", "4294967295", "4294967295"}},
	{"bigint", []string{"-9223372036854775808", "-9223372036854775808"}},
	{"bigint unsigned", []string{"18446744073709551615", "18446744073709551615"}},
	{"bit(1)", []string{"1", "true", "0", "false"}},
	{"bit(13)", []string{"4097", "4097"}},
	{"bit(64)", []string{"18446744073709551615", "18446744073709551615"}},
	{"decimal(38,10)", []string{"-9999999999999999999999999999.9999999999", "-9999999999999999999999999999.9999999999", "0", "0.0000000000"}},
	{"decimal(5,5)", []string{"-0.00001", "-0.00001"}},
	{"decimal(65,30)", []string{"-0.5", "-0.500000000000000000000000000000", "1000000000000000000.1", ""}},
	{"decimal(40,0) zerofill", []string{"12", "12", "0", "0"}},
	{"float", []string{"16777216", "16777216", "0.1", "0.1", "-3.40282e38", ""}},
	{"float(7,2)", []string{"1.1", "1.1"}},
	{"double(20,3)", []string{"-0.007", ""}},
	{"double", []string{"2.2250738585072014e-308", "", "0.1", "0.1"}},
	{"date", []string{"'1000-01-01'", "1000-01-01", "'2021-02-30'", cdctest.Null, "'0000-00-00'", cdctest.Null, "'2000-02-29'", "2000-02-29"}},
	{"datetime(3)", []string{"'1969-12-31 23:59:59.5'", "1969-12-31 23:59:59.5", "'2021-07-00'", cdctest.Null}},
	{"datetime(6)", []string{"'9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999"}},
	{"timestamp(1) NULL", []string{"'2024-02-29 21:00:00.5'", "2024-02-29 12:00:00.5", "0", cdctest.Null}},
	{"time", []string{"'-838:59:59'", "-838:59:59", "0", "00:00:00"}},
	{"time(1)", []string{"'-00:00:00.1'", "-00:00:00.1", "'-25:00:01.5'", "-25:00:01.5"}},
	{"time(3)", []string{"'-00:00:01.001'", "-00:00:01.001", "'100:00:00.12'", "100:00:00.120"}},
	{"time(6)", []string{"'-838:59:58.999999'", "-838:59:58.999999"}},
	{"char(255)", []string{"'ab  '", "ab", "REPEAT('😀', 255)", "", "''", ""}},
	{"char(4) CHARSET ucs2", []string{"'żu '", "żu"}},
	{"varchar(0)", []string{"''", ""}},
	{"varchar(300) CHARSET utf8mb3", []string{"'椅 '", "椅 "}},
	{"tinytext CHARSET latin1", []string{"'5€'", "5€"}},
	{"longtext CHARSET utf16", []string{"'😀é'", "😀é"}},
	{"text CHARSET utf32", []string{"'😀é'", "😀é"}},
	{"binary(3)", []string{"0x01", "010000"}},
	{"varbinary(300)", []string{"0xff00", "ff00"}},
	{"mediumblob", []string{"REPEAT(0xc3, 70000)", ""}},
	{`enum('it''s', 'x,y', '椅', 'a\\b', '😀', '')`, []string{"1", "it's", "4", `a\b`, "5", "", "6", "", "'wrong'", ""}},
	{"enum('süß') CHARSET latin1", []string{"1", "süß"}},
	{"set('a','b','c','d','e','f','g','h','i')", []string{"'i,a'", "a,i", "''", ""}},
	{"point", []string{"POINT(1, 2)", "0101000000000000000000f03f0000000000000040"}},
	{"geometrycollection", []string{"ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))')", ""}},
	{"varchar(3) CHARSET gbk", []string{"'面'", "面"}},
}

var flavorTypes = map[testserver.Variant][]typeCase{
	testserver.MySQL: {
		{"json", []string{
			`'{"b": 1.0, "aa": [true, null, -70000, 18446744073709551615, "é\\n\\u0001\\"/"]}'`,
			`{"b": 1.0, "aa": [true, null, -70000, 18446744073709551615, "é\n\u0001\"/"]}`,
			"'[1e14, 1e15, 1.5e15, 1234567890123456.5, 1234567890123456.0, 12345678901234567e0, 1e-15, 1.5e-15, 1e-16, 1.2345678901234567e-5]'", "",
			"'[1.2345678901234567e-14, 1.2345678901234567e-15, -1.2345678901234567e-15, 1.7976931348623157e308, -0.0, 5e-324, 0.0]'", "",
			"JSON_ARRAY(12345678901234567890.1234567890, -0.50, DATE'2020-01-02', TIME'-01:02:03.4', TIMESTAMP'2020-01-02 03:04:05')", "",
			"JSON_ARRAY(0xcafe, CAST(REPEAT('z', 57) AS BINARY), CAST(REPEAT('z', 120) AS BINARY), b'1')", "",
			"JSON_OBJECT('long', REPEAT('z', 70000), 'n', 70000, 'e', JSON_ARRAY(JSON_OBJECT()))", "",
		}},
	},
	testserver.MariaDB: {
		{"json", []string{`'{"a":1.50}'`, `{"a":1.50}`}},
		{"uuid", []string{
			"'123e4567-e89b-12d3-a456-426655440000'", "123e4567-e89b-12d3-a456-426655440000",
			"'0190a1b2-c3d4-7e5f-8a6b-7c8d9e0f1a2b'", "0190a1b2-c3d4-7e5f-8a6b-7c8d9e0f1a2b",
		}},
		{"inet6", []string{"'::'", "", "'::1'", "", "'::ffff:1.2.3.4'", "", "'::1.2.3.4'", "", "'1:0:2:3:4:5:6:7'", "", "'1:0:0:2:0:0:0:0'", ""}},
		{"inet4", []string{"'10.0.0.0'", "10.0.0.0"}},
		{"varchar(255) COMPRESSED CHARSET latin1", []string{"REPEAT('é', 200)", "", "'a'", "a", "''", ""}},
		{"text COMPRESSED", []string{"REPEAT('é', 2000)", ""}},
		{"varchar(5) COLLATE utf8mb4_uca1400_ai_ci", []string{"'é'", "é"}},
	},
}

func TestLogAndCopyGiveTheSameValues(t *testing.T) {
	on(t, bothFlavors, func(t *testing.T, r *cdctest.Rig) {
		cases := append(commonTypes[:len(commonTypes):len(commonTypes)], flavorTypes[r.DB.Variant]...)
		var columns []string
		for i, c := range cases {
			columns = append(columns, fmt.Sprintf("c%d %s", i, c.declared))
		}
		r.Exec("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+09:00'; CREATE TABLE every (id int PRIMARY KEY, " + strings.Join(columns, ", ") + ")")
		r.Sync()
		for i, c := range cases {
			for n := 0; n < len(c.values); n += 2 {
				r.Exec(fmt.Sprintf("INSERT INTO every (id, c%d) VALUES (%d, %s)", i, 100*i+n, c.values[n]))
			}
		}
		r.Sync()
		r.WantCopies("every", 1)
		copied, err := r.ReadRange(r.Table("every").Shape, cdc.Range{})
		r.Must(err)
		for n, row := range r.Table("every").Rows() {
			var id int
			_, _ = fmt.Sscanf(row, "%d", &id)
			c, got, read := cases[id/100], strings.Split(row, "|")[id/100+1], strings.Split(copied[n], "|")[id/100+1]
			if want := c.values[id%100+1]; got != read || want != "" && got != want {
				t.Errorf("%s %s\n log %.300q\ncopy %.300q\nwant %q", c.declared, c.values[id%100], got, read, want)
			}
		}
		r.Equal()
		r.Exec("DELETE FROM every") // the rig compares each delete with its row
		r.Equal()
		if whole := r.Table("every").WholeDeletes; whole != len(copied) {
			t.Errorf("%d of %d deletes had their values", whole, len(copied))
		}
	})
}

func TestEveryCharacterSetIsConvertedAsTheServerDoes(t *testing.T) {
	on(t, bothFlavors, func(t *testing.T, r *cdctest.Rig) {
		var names string
		r.Must(r.DB.DB().QueryRowContext(t.Context(), "SELECT GROUP_CONCAT(character_set_name) FROM information_schema.character_sets").Scan(&names))
		var sample strings.Builder
		for c := rune(1); c < 0x21000; c += 1 + c/400 {
			if c < 0xd800 || c > 0xdfff {
				sample.WriteRune(c)
			}
		}
		columns, values := "id int PRIMARY KEY", "1"
		for name := range strings.SplitSeq(names, ",") {
			columns += fmt.Sprintf(", c_%s text CHARSET `%[1]s`", name)
			values += fmt.Sprintf(", CONVERT(@sample USING `%s`)", name)
		}
		r.Exec("CREATE TABLE texts (" + columns + ")")
		r.Sync()
		r.Exec(fmt.Sprintf("SET sql_mode = '', @sample = _utf8mb4 X'%x'; INSERT INTO texts VALUES (%s)", sample.String(), values))
		r.Exec("INSERT INTO texts (id, c_latin1, c_cp1250, c_sjis, c_ujis) VALUES (2, 0x8180ff, 0x8141, 0x815f5c7eb1eb40, 0x8fa2b78eb1f5a1)")
		r.Equal()
		r.WantCopies("texts", 1)
	})
}

func TestPartialJSONUpdatesAreApplied(t *testing.T) {
	on(t, onlyMySQL, func(_ *testing.T, r *cdctest.Rig) {
		r.Exec(`CREATE TABLE prefs (id int PRIMARY KEY, other json, doc json); INSERT INTO prefs VALUES
			(1, '[1]', JSON_OBJECT('v', 1, 'a "b"', JSON_ARRAY(1, 2, JSON_OBJECT('x', 'long enough')), 'é', 1, 'pad', REPEAT('z', 500)))`)
		r.Sync()
		r.Exec("SET binlog_row_value_options = 'PARTIAL_JSON'")
		for _, update := range []string{
			`JSON_SET(doc, '$.v', 2, '$."é"', 3)`, `JSON_REPLACE(doc, '$."a \\"b\\""[last].x', 'short')`,
			`JSON_REMOVE(doc, '$."a \\"b\\""[0]', '$.v')`, `JSON_SET(doc, '$.new', 1, '$."a \\"b\\""[9]', 7)`, `JSON_SET(doc, '$.new', 1)`,
		} {
			r.Exec("UPDATE prefs SET other = JSON_ARRAY_APPEND(other, '$', 1), doc = " + update)
			r.Equal()
		}
		r.WantCopies("prefs", 1)
	})
}

func TestChunksAndKeysOfEveryKindOfKey(t *testing.T) {
	keys := map[string]string{
		"enum('z','a','m')": "('z'),('a'),('m')", "set('z','a')": "(''),('z'),('a'),('z,a')", "bit(9)": "(0),(1),(257)", "bit(1)": "(0),(1)",
		"varbinary(3)": "(''),(0x00),(0xff),(0x7c)", "binary(2)": "(0x00),(0x01),(0xff01)", "float": "(0.1),(16777216),(-1e-20)",
		"double": "(0.1),(1e300),(-5)", "time(1)": "('-01:00:00.5'),('100:00:00'),('20:00:00')", "year": "(0),(1999),(2001)",
		"timestamp(3)": "('2020-01-01 00:00:00.5'),('2020-01-01'),('1999-01-01')", "decimal(50,2)": "(-1),(1e40),(0.01)",
		"bigint unsigned": "(1),(18446744073709551614),(18446744073709551615)", "varchar(5) CHARSET latin1": "('a'),('B'),('é'),('Z')",
		"varchar(5) CHARSET utf16 COLLATE utf16_bin": "('a'),('B'),('😀')", "varchar(5) COLLATE utf8mb4_unicode_ci": "('ash'),('Birch'),('Ébène'),('elm')",
	}
	on(t, bothFlavors, func(_ *testing.T, r *cdctest.Rig) {
		var tables []string
		for declared, values := range keys {
			name := strings.NewReplacer("'", "", ",", "", " ", "_", "(", "_", ")", "_key").Replace(declared) + "_t"
			r.Exec(fmt.Sprintf("CREATE TABLE %s (k %s PRIMARY KEY); INSERT INTO %[1]s VALUES %[3]s", name, declared, values))
			tables = append(tables, name)
		}
		r.Sync()
		for _, name := range tables {
			r.WantChunks(name, 1)
			table := r.Table(name)
			var wanted []cdc.Key
			for _, row := range table.Rows()[1:] {
				wanted = append(wanted, cdc.Key{row})
			}
			rows, err := r.Read(table.Shape, func(into *cdc.Builder) error { return r.Source.ReadKeys(r.Context(), table.Shape, wanted, into) })
			r.Must(err)
			r.Same("keys of "+name, rows, table.Rows()[1:])
		}
	})
}

func TestDenseKeysAreSplitByArithmetic(t *testing.T) {
	on(t, bothFlavors, func(_ *testing.T, r *cdctest.Rig) {
		r.Exec(`CREATE TABLE _d (n int); INSERT INTO _d VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9); CREATE TABLE dense (id int PRIMARY KEY);
			INSERT INTO dense SELECT a.n + 10*b.n + 100*c.n + 1000*d.n + 10000*e.n - 5 FROM _d a, _d b, _d c, _d d, _d e WHERE e.n < 3 AND a.n < 9;
			ANALYZE TABLE dense`)
		r.Sync()
		r.WantChunks("dense", 10_000)
	})
}
