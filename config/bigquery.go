package config

// BigQuery is a Google BigQuery destination.
type BigQuery struct {
	Project  string `yaml:"project" required:"true"`
	Location string `yaml:"location"`
	Dataset  string `yaml:"dataset" default:"{schema}"`
	Table    string `yaml:"table" default:"{table}"`
}

func (b *BigQuery) finish(s section) {
	s.checkTemplate("dataset", b.Dataset)
	s.checkTemplate("table", b.Table)
}
