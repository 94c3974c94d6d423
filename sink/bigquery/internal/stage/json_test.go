package stage

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func TestJSONThatFitsIsUntouched(t *testing.T) {
	for _, document := range []string{`{"a": {"a": 1}, "b": [{"a": 1}, {"a": 2}], "c": "a"}`, `"\\ud800 \ud83d\ude00 \":"`,
		`[18446744073709551615, -9223372036854775808, 1.50, 1E2, 0.0, -0, 100000000000000000000, 5e-324, true, false]`} {
		if got, exact := appendJSON(nil, []byte(document)); !exact || string(got) != document {
			t.Errorf("%s became %s (exact: %v)", document, got, exact)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":1e999,"a":"\ud800"}`, `"\ud800\u0041"`, `[`, "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if !utf8.ValidString(document) {
			t.Skip("batches hold only UTF-8")
		}
		once, exact := appendJSON(nil, []byte(document))
		twice, _ := appendJSON(nil, once)
		if !json.Valid(once) || exact && string(once) != document || string(twice) != string(once) {
			t.Errorf("%q became %q (exact: %v), then %q", document, once, exact, twice)
		}
	})
}
