// Package wake tells a goroutine that there is work, without waiting for it.
package wake

// Signal is received like any channel. All that is sent before a receive is merged into one.
type Signal chan struct{}

// New returns a Signal that has not been sent.
func New() Signal { return make(Signal, 1) }

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
