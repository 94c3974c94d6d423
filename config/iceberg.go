package config

import (
	"slices"
	"strings"
	"time"
)

// Iceberg is an Apache Iceberg destination.
type Iceberg struct {
	Warehouse   string         `yaml:"warehouse" default:"./lake" path:"true"` // an absolute folder, or a URL
	Catalog     IcebergCatalog `yaml:"catalog"`
	Namespace   string         `yaml:"namespace" default:"{schema}"`
	Table       string         `yaml:"table" default:"{table}"`
	Compression string         `yaml:"compression" default:"auto" oneof:"auto snappy zstd"`
	S3          S3             `yaml:"s3"`
	GCS         GCS            `yaml:"gcs"`
	Azure       Azure          `yaml:"azure"`
	Upkeep      IcebergUpkeep  `yaml:"upkeep"`

	Format             int       `yaml:"format" default:"2" min:"2" max:"3"` // of the Iceberg specification
	WriteMode          WriteMode `yaml:"write_mode" default:"merge_on_read" oneof:"merge_on_read copy_on_write"`
	ColumnDefaults     bool      `yaml:"column_defaults"`      // a constant default is kept in the schema, and not written into old rows
	NoIdentifierFields bool      `yaml:"no_identifier_fields"` // for catalogs that refuse them
}

// IcebergCatalog is the catalog that lists the tables.
type IcebergCatalog struct {
	Type CatalogType `yaml:"type" default:"sqlite" oneof:"sqlite postgres rest glue"`
	Name string      `yaml:"name" default:"tailwater"`
	URL  string      `yaml:"url" secret:"url"` // the database, the REST service, or another endpoint for Glue

	Password string `yaml:"password" secret:"true"` // PostgreSQL; wins over one in the URL

	Warehouse string      `yaml:"warehouse"` // what a REST catalog calls its warehouse
	Prefix    string      `yaml:"prefix"`    // for a REST catalog that does not announce one
	Token     string      `yaml:"token" secret:"true"`
	OAuth2    OAuth2      `yaml:"oauth2"`
	SigV4     string      `yaml:"sigv4"` // the AWS service to sign REST requests for
	Google    GoogleLogin `yaml:"google"`

	Headers   map[string]string `yaml:"headers" secret:"true"` // sent with every REST request
	NoVending bool              `yaml:"no_vending"`            // never take the store's credentials from a REST catalog

	Region string `yaml:"region"` // for Glue and SigV4
	ID     string `yaml:"id"`     // another account's Glue catalog
}

// OAuth2 is a client's credentials.
type OAuth2 struct {
	ClientID     string `yaml:"client_id"`
	ClientSecret string `yaml:"client_secret" secret:"true"`
	TokenURL     string `yaml:"token_url" secret:"url"` // empty for the catalog's own
	Scope        string `yaml:"scope" default:"catalog"`
}

// GoogleLogin is how to log in to a catalog of Google's.
type GoogleLogin struct {
	Project         string `yaml:"project"`                     // the one that is billed for the requests
	CredentialsFile string `yaml:"credentials_file" path:"key"` // empty for the store's, and then Google's usual sources
}

// S3 says how to reach S3 or a compatible store. What is empty comes from AWS's usual sources.
type S3 struct {
	Endpoint        string `yaml:"endpoint" secret:"url"`
	Region          string `yaml:"region"`
	AccessKeyID     string `yaml:"access_key_id"`
	SecretAccessKey string `yaml:"secret_access_key" secret:"true"`
	SessionToken    string `yaml:"session_token" secret:"true"`
	VirtualHosts    bool   `yaml:"virtual_hosts"` // put the bucket in the endpoint's host name
	NoChecksums     bool   `yaml:"no_checksums"`  // for stores that refuse AWS's upload checksums
}

// GCS says how to reach Google Cloud Storage. What is empty comes from Google's usual sources.
type GCS struct {
	Endpoint        string `yaml:"endpoint" secret:"url"`
	CredentialsFile string `yaml:"credentials_file" path:"key"`
	Anonymous       bool   `yaml:"anonymous"`
}

// IcebergUpkeep says how much history a table keeps.
type IcebergUpkeep struct {
	MaxSnapshots   int           `yaml:"max_snapshots" default:"100" min:"1"`
	MaxSnapshotAge time.Duration `yaml:"max_snapshot_age" default:"7d" min:"1s"`
	// ReaderGrace is how long a snapshot stays after it was replaced, whatever the two limits say.
	ReaderGrace time.Duration `yaml:"reader_grace" default:"15m"`
	// EraseWithin is the time by which whatever has left a table is gone from its files. It is 0 for no deadline.
	EraseWithin time.Duration `yaml:"erase_within" min:"1h"`
}

// WriteMode is how an Iceberg table loses rows.
type WriteMode string

// The write modes.
const (
	MergeOnRead WriteMode = "merge_on_read" // by delete files
	CopyOnWrite WriteMode = "copy_on_write" // by rewriting their data files
)

// CatalogType is a kind of Iceberg catalog.
type CatalogType string

// The kinds of catalog.
const (
	CatalogSQLite   CatalogType = "sqlite"
	CatalogPostgres CatalogType = "postgres"
	CatalogREST     CatalogType = "rest"
	CatalogGlue     CatalogType = "glue"
)

func (i *Iceberg) finish(s section) {
	s.checkTemplate("namespace", i.Namespace)
	s.checkTemplate("table", i.Table)
	if i.ColumnDefaults && i.Format < 3 {
		s.fault("column_defaults", "needs Iceberg format 3; set format to 3, or remove it")
	}
	if i.Catalog.Type == CatalogREST && !s.given("warehouse") {
		i.Warehouse = "" // the catalog places the tables
	}
	scheme, rest, isURL := strings.Cut(i.Warehouse, "://")
	switch scheme = strings.ToLower(scheme); {
	case !isURL:
	case scheme == "file" && strings.HasPrefix(rest, "/"):
		i.Warehouse = rest
	case !isObjectStore(scheme, rest):
		s.fault("warehouse", "must be a folder, s3://bucket/path, gs://bucket/path or abfss://container@account.dfs.core.windows.net/path, "+
			"and the path may hold none of @ ? # %% or a space")
	case i.Catalog.Type == CatalogSQLite:
		s.fault("warehouse", "is an object store, which cannot hold the embedded catalog; set catalog.type to postgres, rest or glue")
	default:
		i.Warehouse = scheme + "://" + strings.TrimRight(rest, "/")
	}
}

func isObjectStore(scheme, rest string) bool {
	if scheme == "abfss" {
		return azureLocation.MatchString(rest)
	}
	return (scheme == "s3" || scheme == "gs") && !strings.HasPrefix(rest+"/", "/") && !strings.ContainsAny(rest, "@?#% ")
}

func (c *IcebergCatalog) finish(s section) {
	for _, key := range []struct {
		name  string
		types string
	}{
		{"url", "postgres, rest, glue"}, {"password", "postgres"}, {"warehouse", "rest"}, {"prefix", "rest"}, {"token", "rest"},
		{"oauth2", "rest"}, {"sigv4", "rest"}, {"google", "rest"}, {"headers", "rest"}, {"no_vending", "rest"},
		{"region", "rest, glue"}, {"id", "glue"},
	} {
		if s.given(key.name) && !strings.Contains(key.types, string(c.Type)) {
			s.fault(key.name, "does not apply to a %s catalog; remove it, or set type to one of: %s", c.Type, key.types)
		}
	}
	if c.URL == "" && (c.Type == CatalogPostgres || c.Type == CatalogREST) {
		s.fault("url", "is required for a %s catalog", c.Type)
	}
	switch c.Type {
	case CatalogPostgres:
		s.checkURL("url", &c.URL, parseLoginURL, "postgres", "postgresql")
	case CatalogREST, CatalogGlue:
		s.checkWebURL("url", &c.URL)
	}
	logins := slices.DeleteFunc([]string{c.Token, c.OAuth2.ClientID, c.SigV4, c.Google.Project}, func(login string) bool { return login == "" })
	if len(logins) > 1 {
		s.fault("", "has more than one of token, oauth2, sigv4 and google; keep one")
	}
	if s.given("google") && c.Google.Project == "" {
		s.fault("google", "needs project, the id of the project that is billed for the requests")
	}
	s.checkHeaders(c.Headers)
}

func (o *OAuth2) finish(s section) {
	if (o.ClientID == "") != (o.ClientSecret == "") {
		s.fault("", "needs both client_id and client_secret")
	}
	s.checkWebURL("token_url", &o.TokenURL)
}

func (c *S3) finish(s section) {
	if (c.AccessKeyID == "") != (c.SecretAccessKey == "") {
		s.fault("", "needs both access_key_id and secret_access_key, or neither")
	}
	s.checkWebURL("endpoint", &c.Endpoint)
}

func (g *GCS) finish(s section) { s.checkWebURL("endpoint", &g.Endpoint) }

func (i *Iceberg) defaultFlushInterval() time.Duration {
	if i.Catalog.Type == CatalogSQLite {
		return 10 * time.Second
	}
	return time.Minute
}
