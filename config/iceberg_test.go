package config

import (
	"strings"
	"testing"
	"time"
)

func withIceberg(settings string) string {
	return "source: {url: \"postgres://db/shop\"}\ndestination:\n  iceberg: " + settings + "\n"
}

func TestIcebergWarehouses(t *testing.T) {
	for settings, want := range map[string]string{
		`{warehouse: "file:///srv/lake"}`:                                       "/srv/lake",
		`{warehouse: "S3://bucket/Lake/", catalog: {type: Glue}}`:               "s3://bucket/Lake",
		`{catalog: {type: rest, url: "https://catalog.example.com", token: t}}`: "",
	} {
		got := load(t, withIceberg(settings)).Destination.Iceberg
		if got.Warehouse != want || got.Catalog.Name != "tailwater" || got.Upkeep.ReaderGrace != 15*time.Minute {
			t.Errorf("%s gave %+v", settings, got)
		}
	}
}

func TestIcebergFaults(t *testing.T) {
	for settings, want := range map[string]string{
		`{warehouse: "s3://bucket"}`:                                   "set catalog.type",
		`{warehouse: "hdfs://node/lake", catalog: {type: glue}}`:       "must be a folder",
		`{warehouse: "s3:///lake", catalog: {type: glue}}`:             "must be a folder",
		`{catalog: {type: postgres}}`:                                  "is required for a postgres catalog",
		`{catalog: {url: "https://catalog.example.com"}}`:              "does not apply to a sqlite catalog",
		`{catalog: {type: rest, url: "http://c", token: t, sigv4: s}}`: "keep one",
		`{s3: {access_key_id: key}}`:                                   "needs both",
	} {
		if got := faults(t, withIceberg(settings)); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", settings, got, want)
		}
	}
}
