// Package iceberg writes Apache Iceberg tables, in format 2 and with position deletes only.
package iceberg

import (
	"context"
	"time"

	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/lake"
)

// Open returns the sink for a warehouse and its catalog. It contacts neither, so it succeeds during an outage.
func Open(_ context.Context, settings config.Iceberg, options sink.Options) (sink.Sink, error) {
	return lake.Open(settings, options, time.Now)
}
