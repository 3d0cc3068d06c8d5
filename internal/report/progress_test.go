package report_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/report"
)

func TestProgressShowsOnlyWhenSlowAndCleansUp(t *testing.T) {
	for work, want := range map[time.Duration]string{
		400 * time.Millisecond: "",
		650 * time.Millisecond: "\r\x1b[Kbusy\r\x1b[Kbusy\r\x1b[K",
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			stop := report.Progress(&screen, func() string { return "busy" })
			time.Sleep(work)
			stop()
			require.Equal(t, want, screen.String())
		})
	}
}
