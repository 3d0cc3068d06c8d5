package report

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// Progress keeps a line of status up to date on a terminal, unless the work ends quickly. stop erases it.
func Progress(terminal io.Writer, status func() string) (stop func()) {
	done := make(chan struct{})
	var painter sync.WaitGroup
	painter.Go(func() {
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-time.After(wait):
				fmt.Fprint(terminal, eraseLine+Printable(status()))
			case <-done:
				if wait != progressDelay {
					fmt.Fprint(terminal, eraseLine)
				}
				return
			}
		}
	})
	return func() {
		close(done)
		painter.Wait()
	}
}
