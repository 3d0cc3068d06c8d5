package report_test

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/pkg/findings"
)

func text(style report.Style, list ...findings.Finding) string {
	var out strings.Builder
	lo.Must0(report.Text(&out, list, style, 0, 0))
	return out.String()
}

func TestText(t *testing.T) {
	warning := findings.Finding{Severity: findings.Warning, Reason: findings.Narrowed, Kind: "KongClusterPlugin", Name: "limit", Message: "narrowed"}
	got := text(report.Style{}, findings.Finding{
		Severity: findings.Error, Reason: findings.RefNotPermitted, Kind: "Service", Namespace: "shop", Name: "api",
		Message: "no grant", Hint: "add one", File: "a.yaml", Line: 7,
	}, warning, warning)
	want := "a.yaml:7: error RefNotPermitted: Service shop/api\n  no grant\n  hint: add one\n\n" +
		strings.Repeat("warning Narrowed: KongClusterPlugin limit\n  narrowed\n\n", 2) + "1 error, 2 warnings.\n"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := text(report.Style{Colored: true}, warning); !strings.HasPrefix(got, "\x1b[1;33mwarning\x1b[0m") {
		t.Errorf("got %q", got)
	}
	if got := text(report.Style{}); got != "No findings.\n" {
		t.Errorf("got %q", got)
	}
}

func TestUserTextStaysText(t *testing.T) {
	const raw, shown = "é\x1b[2J\r\n\u009b\u202e", `é\x1b[2J\r\n\u009b\u202e`
	got := text(report.Style{}, findings.Finding{Severity: findings.Error, Kind: raw, Namespace: raw, Name: raw, Message: raw, Hint: raw, File: raw})
	if strings.Count(got, shown) != 6 {
		t.Errorf("got %q", got)
	}
}

func TestJSONHasAListWhenEmpty(t *testing.T) {
	var out strings.Builder
	if err := report.JSON(&out, nil); err != nil || out.String() != "{\n  \"findings\": []\n}\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
