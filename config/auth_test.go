package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServerAccessIsChecked(t *testing.T) {
	const token = "0123456789abcdef-hush"
	const oidc = `public_url: "https://cdc.example.com", auth: {oidc: {client_id: c, client_secret: hush, `
	for server, fault := range map[string]string{
		`listen: "localhost:1"`:                        "",
		`listen: "[::1]:1"`:                            "",
		`listen: ":1"`:                                 "server.allow_unauthenticated",
		`listen: "0.0.0.0:1", auth: {tokens: []}`:      "server.allow_unauthenticated",
		`listen: "cdc.example.com:1"`:                  "server.allow_unauthenticated",
		`listen: ":1", allow_unauthenticated: true`:    "",
		`tls: {cert_file: a.pem}`:                      "key_file",
		`auth: {tokens: [{name: a, token: hush}]}`:     "at least 16",
		`auth: {oidc: {issuer: "https://id.example"}}`: "client_id",

		`listen: ":1", auth: {tokens: [{name: a, token: ` + token + `}]}`:                    "",
		`allow_unauthenticated: true, auth: {tokens: [{name: a, token: ` + token + `}]}`:     "contradicts",
		`auth: {tokens: [{name: a, token: ` + token + `, role: admin}]}`:                     "viewer, operator, approver",
		`auth: {tokens: [{name: a, token: ` + token + `}, {name: b, token: ` + token + `}]}`: "listed twice",

		oidc + `issuer: "https://id.example", viewers: ["*", "*@example.com", "group:a b"]}}`: "",
		oidc + `issuer: "http://id.example", viewers: ["*"]}}`:                                "https://",
		oidc + `issuer: "https://id.example"}}`:                                               "nobody a role",
		oidc + `issuer: "https://id.example", approvers: [admins]}}`:                          "group:NAME",
		`auth: {oidc: {issuer: "https://id.example", client_id: c, viewers: ["*"]}}`:          "server.public_url",
	} {
		cfg, err := Load(write(t, "server: {"+server+"}"), Overrides{SourceURL: "postgres://db/shop"})
		if fault == "" {
			require.NoError(t, err, server)
			assert.NotContains(t, strings.Join(cfg.Outline(), "\n"), "hush")
		} else if assert.ErrorContains(t, err, fault, server) {
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}
