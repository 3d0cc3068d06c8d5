// Package bench measures kongrant: Go benchmarks of the translation, and a black-box comparison
// of controllers through a real Kong (`make bench`) or a recorder (`make bench-admin`).
package bench
