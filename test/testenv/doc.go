// Package testenv starts the real servers that tests run against, all on loopback: Kong,
// PostgreSQL and a Kubernetes API server. A test whose server is not installed is skipped, and
// the skip says what is missing.
package testenv
