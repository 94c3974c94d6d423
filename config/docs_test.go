package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readDoc(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestEveryKeyIsDocumented(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	var docs strings.Builder
	for _, page := range pages {
		docs.WriteString(readDoc(t, page))
	}
	var missing []string
	walkKeys(reflect.TypeFor[Config](), "", func(path string, f field) {
		// As `key`, as the end or middle of `a.dotted.path`, or as "key:" in an example.
		mention := regexp.MustCompile("[`.]" + f.key + "[`.:\\[]|[\\s{]" + f.key + ":")
		if !mention.MatchString(docs.String()) {
			missing = append(missing, path)
		}
	})
	require.Empty(t, missing, "no page of docs/ describes these keys")
}

func TestDocumentedKeysExistWithTheirDefaults(t *testing.T) {
	known := map[string]field{}
	walkKeys(reflect.TypeFor[Config](), "", func(path string, f field) { known[path] = f })
	tables := regexp.MustCompile(`(?m)^\| Key \| Default \|.*\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(readDoc(t, "../docs/configuration.md"), -1)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		for row := range strings.Lines(table[1]) {
			cells := strings.Split(row, "|")
			path := strings.ReplaceAll(strings.Trim(cells[1], " `"), "[]", "")
			f, ok := known[path]
			if assert.True(t, ok, "%s is documented but unknown", path) && f.tag.Get("default") != "" {
				assert.Equal(t, f.tag.Get("default"), strings.Trim(cells[2], " `"), path)
			}
		}
	}
}

func TestDocumentedExamplesLoad(t *testing.T) {
	for _, page := range []string{"../docs/configuration.md", "../docs/notices.md", "../docs/from-trocco.md"} {
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDoc(t, page), -1)
		require.NotEmpty(t, examples)
		for _, example := range examples {
			for _, reference := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(example[1], -1) {
				t.Setenv(reference[1], "https://example.com/x")
			}
			_, err := Load(write(t, example[1]), Overrides{SourceURL: "postgres://db/shop"})
			assert.NoError(t, err, page)
		}
	}
}

func TestRulesTakeEveryKeyOfSchema(t *testing.T) {
	rule := fieldsOf(reflect.TypeFor[Rule]())
	for _, f := range fieldsOf(reflect.TypeFor[Schema]()) {
		assert.True(t, slices.ContainsFunc(rule, func(r field) bool {
			return r.key == f.key && r.typ == f.typ && r.tag.Get("oneof") == f.tag.Get("oneof")
		}), f.key)
	}
}
