// Package gateway sends real traffic through a real Kong that runs translated Gateway API routes.
package gateway
