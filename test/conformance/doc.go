// Package conformance runs Gateway API's conformance suite against the controller. See docs/conformance.md.
package conformance
