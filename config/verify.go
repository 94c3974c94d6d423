package config

import "time"

// Verify says how tables are compared with the source.
type Verify struct {
	Every            time.Duration `yaml:"every"`               // 0 is off
	MaxRowsPerSecond int64         `yaml:"max_rows_per_second"` // 0 is unlimited
}
