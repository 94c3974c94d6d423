package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBigQuerySettings(t *testing.T) {
	document := func(settings string) string { return minimal + "destination: {bigquery: {" + settings + "}}" }
	for settings, want := range map[string]string{
		"location: eu": "EU", "location: Asia-Northeast1": "asia-northeast1", "endpoint: 'HTTP://[::1]:9050'": "US",
	} {
		assert.Equal(t, want, load(t, document("project: 'example.com:acme-1', "+settings)).Destination.BigQuery.Location)
	}
	for settings, want := range map[string]string{
		"project: My Project":                             "not a project id",
		"project: a, location: 'US (multiple)'":           "not a location",
		"project: a, dataset: 'a.{schema}'":               "no project",
		"project: a, work_dataset: '{schema}'":            "only letters",
		"project: a, maximum_bytes_billed: 1MB":           "20MB",
		"project: a, impersonate: cdc":                    "service account",
		"project: a, endpoint: 'http://bigquery.example'": "in the clear",
	} {
		assert.Contains(t, faults(t, document(settings)), want)
	}
}
