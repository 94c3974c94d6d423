package config

import (
	"reflect"
	"strings"
	"time"
)

// Destination is where the tables are written. After Load, exactly one field is set.
type Destination struct {
	Iceberg  *Iceberg  `yaml:"iceberg"`
	BigQuery *BigQuery `yaml:"bigquery"`
}

func (d *Destination) finish(s section) {
	switch {
	case d.Iceberg != nil && d.BigQuery != nil:
		s.fault("", "has both iceberg and bigquery; keep one, and run a second pipeline for the other")
	case d.Iceberg == nil && d.BigQuery == nil:
		d.Iceberg = &Iceberg{}
		s.d.section(reflect.ValueOf(d.Iceberg).Elem(), nil, join(s.path, "iceberg"))
	}
}

func (d *Destination) defaultFlushInterval() time.Duration {
	if d.BigQuery != nil {
		return 15 * time.Minute
	}
	return d.Iceberg.defaultFlushInterval()
}

// checkTemplate refuses a name with a placeholder other than {schema} and {table}.
func (s section) checkTemplate(key, template string) {
	if strings.ContainsAny(strings.NewReplacer("{schema}", "", "{table}", "").Replace(template), "{}") {
		s.fault(key, "may hold only the placeholders {schema} and {table}")
	}
}
