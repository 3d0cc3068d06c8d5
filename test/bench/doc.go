// Package bench measures kongrant: Go benchmarks of the translation, and a black-box comparison
// of controllers (`make bench`).
package bench
