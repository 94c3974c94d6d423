package source

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tailwater-cdc/tailwater/config"
)

// errBadURL quotes nothing, since a parser's message may hold the password.
var errBadURL = errors.New("source.url is not valid; `tailwater check` says why")

var withoutSeparators = strings.NewReplacer("-", "", "_", "")

func keyword(text string) string { return withoutSeparators.Replace(strings.ToLower(text)) }

// mysqlConfig reads the URL as the MySQL connector does, which has refused unknown options already.
func mysqlConfig(settings config.Source) (*driver.Config, error) {
	u, err := url.Parse(settings.URL)
	if err != nil {
		return nil, errBadURL
	}
	options := map[string]string{}
	for name, values := range u.Query() {
		options[keyword(name)] = values[0]
	}
	c := driver.NewConfig()
	password, _ := u.User.Password()
	c.User, c.Passwd, c.Logger = u.User.Username(), cmp.Or(settings.Password, password), &driver.NopLogger{}
	c.Net, c.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	if socket := options["socket"]; socket != "" {
		c.Net, c.Addr = "unix", socket
	}
	if c.TLS, err = certificates(u.Hostname(), options); err != nil {
		return nil, fmt.Errorf("source.url: %w", err)
	}
	mode := keyword(cmp.Or(options["sslmode"], options["tls"]))
	switch {
	case c.TLS.RootCAs != nil && (mode == "" || mode == "required" || mode == "require"):
		mode = "verifyca"
	case c.TLS.Certificates != nil && mode == "":
		mode = "required"
	}
	switch mode {
	case "disabled", "disable", "false":
		c.TLS = nil
	case "", "preferred", "prefer":
		c.TLS.InsecureSkipVerify, c.AllowFallbackToPlaintext = true, true
	case "required", "require", "skipverify":
		c.TLS.InsecureSkipVerify = true
	case "verifyca":
		c.TLS.InsecureSkipVerify, c.TLS.VerifyConnection = true, signedBy(c.TLS.RootCAs)
	case "verifyidentity", "verifyfull", "true":
	default:
		return nil, errBadURL
	}
	return c, nil
}

func certificates(host string, options map[string]string) (*tls.Config, error) {
	c := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if path := cmp.Or(options["sslca"], options["sslrootcert"]); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("ssl-ca: %w", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ssl-ca: %s holds no PEM certificate", path)
		}
	}
	if cert, key := options["sslcert"], options["sslkey"]; cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// signedBy checks the server's chain, whatever name it carries.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		return err
	}
}
