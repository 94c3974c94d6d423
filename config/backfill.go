package config

// Backfill says how tables are copied.
type Backfill struct {
	ChunkRows        int       `yaml:"chunk_rows" default:"500000" min:"1"`
	Workers          int       `yaml:"workers" default:"2" min:"1" max:"64"`
	MaxRowsPerSecond int64     `yaml:"max_rows_per_second"` // 0 is unlimited
	ApproveAbove     Threshold `yaml:"approve_above"`
}
