package config

// Source is the database to follow.
type Source struct {
	URL      string `yaml:"url"`
	Password string `yaml:"password"` // wins over one in the URL
	OnGap    OnGap  `yaml:"on_gap"`
	KeyGuard bool   `yaml:"key_guard"`
	// Publication and Slot name PostgreSQL objects that the user made. They are never altered, replaced or dropped.
	Publication string `yaml:"publication"`
	Slot        string `yaml:"slot"`
	ServerID    uint32 `yaml:"server_id"` // MySQL; 0 derives one from the pipeline's id
}

// OnGap says what happens when the log that the pipeline needs is gone.
type OnGap string

// The answers to a gap.
const (
	OnGapBackfill OnGap = "backfill"
	OnGapHalt     OnGap = "halt"
)
