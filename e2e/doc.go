// Package e2e tests the tailwater binary from outside, against real database servers.
// Most of its cases are the SQL files under scenarios; docs/contributing.md describes their format.
package e2e
