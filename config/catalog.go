package config

// Catalog holds the settings for descriptions and tags.
type Catalog struct {
	Tags Tags `yaml:"tags"`
}

// Tags are the tags that annotations may use, at each level.
type Tags struct {
	Table  []string `yaml:"table"`
	Column []string `yaml:"column"`
}
