package config

import "strings"

// State says where the pipeline keeps what it knows.
type State struct {
	Dir        string `yaml:"dir" default:"./.tailwater" path:"true"`
	URL        string `yaml:"url" secret:"url"`                     // PostgreSQL; empty for SQLite in Dir
	SpoolLimit Bytes  `yaml:"spool_limit" default:"10GB" min:"1KB"` // for each table
}

func (s *State) finish(in section) {
	if strings.Contains(s.Dir, "://") {
		in.fault("dir", "must be a local folder; to keep the state in PostgreSQL, set state.url")
	}
	in.checkURL("url", &s.URL, parseLoginURL, "postgres", "postgresql")
}
