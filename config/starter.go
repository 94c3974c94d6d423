package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Starter returns a commented file to begin with. A password in the URL is replaced by a reference to the
// environment variable SOURCE_PASSWORD. An empty or invalid URL is replaced by one to SOURCE_URL.
func Starter(sourceURL string) []byte {
	address, password := `"${SOURCE_URL}"   # such as postgres://cdc@db:5432/shop or mysql://cdc@db:3306/shop`, "# "
	if u, err := parseLoginURL(strings.TrimSpace(sourceURL), sourceSchemes...); err == nil {
		if removePasswords(u) {
			password = ""
		}
		address = strconv.Quote(escape(u.String()))
	}
	return []byte(strings.NewReplacer("<url>", address, "<password>", password).Replace(starter))
}

// removePasswords reports whether one of them was the login's, and not that of a TLS key.
func removePasswords(u *url.URL) bool {
	password, _ := u.User.Password()
	found := password != ""
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		name, _ = url.QueryUnescape(name)
		found = found || strings.EqualFold(name, "password")
		return secretName.MatchString(name) && !strings.HasSuffix(strings.ToLower(name), "key")
	}), "&")
	return found
}

const starter = `# One Tailwater pipeline. Only source.url is required.
# "tailwater check" tests the prerequisites, "tailwater plan" shows what a start would do, "tailwater run" starts.
# Values may refer to ${VARIABLE} and ${file:PATH}. Relative paths start at this file's folder.

source:
  url: <url>
  <password>password: ${SOURCE_PASSWORD}

tables:
  include: ["*.*"]   # schema.table patterns; this one is every table of the URL's database
  # exclude: ["*.tmp_*"]
  # rules:
  #   - match: "*.users"
  #     exclude_columns: [ssn]
  #     hash_columns: [email]   # needs hash_key

# hash_key: ${HASH_KEY}

schema:
  # Which changes pass without approval:
  #   all      every change
  #   columns  every change but a new table
  #   manual   dropped columns, type changes and key changes
  #   detect   only a dropped table
  mode: columns
  # halt_on: [column_retyped]   # kinds of change that stop a table until someone decides

destination:
  iceberg:
    warehouse: ./lake   # a folder, s3://bucket/path or gs://bucket/path
  # Or, in place of iceberg:
  # bigquery: {project: my-project, location: US}

# notify:
#   - slack: {webhook_url: "${SLACK_URL}", mentions: "@here"}
#   - email: {smtp: "smtp://mail.example.com:587", from: cdc@example.com, to: [data@example.com]}
`
