package config

import "strings"

// StateSchema is the PostgreSQL schema that holds the state. Its tables are never followed.
const StateSchema = "tailwater_state"

// State says where the pipeline keeps what it knows.
type State struct {
	Dir        string `yaml:"dir" default:"./.tailwater" path:"true"`
	URL        string `yaml:"url" secret:"url"`                     // PostgreSQL; empty for SQLite in Dir
	SpoolLimit Bytes  `yaml:"spool_limit" default:"10GB" min:"1KB"` // for each table
}

// Place says where the state is, without any secret.
func (s State) Place() string {
	if s.URL != "" {
		return redactURL(s.URL)
	}
	return s.Dir
}

func (s *State) finish(in section) {
	if strings.Contains(s.Dir, "://") {
		in.fault("dir", "must be a local folder; to keep the state in PostgreSQL, set state.url")
	}
	in.checkURL("url", &s.URL, parseLoginURL, "postgres", "postgresql")
}
