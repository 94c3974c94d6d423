package iceberg_test

import (
	"context"
	"testing"

	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/sinktest"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg"
)

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Destination {
		settings := config.Iceberg{Warehouse: t.TempDir() + "/lake"}
		return sinktest.Destination{Open: func(ctx context.Context, options sink.Options) (sink.Sink, error) {
			return iceberg.Open(ctx, settings, options)
		}}
	})
}
