package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kongrant/kongrant/pkg/findings"
)

var (
	githubLevels     = map[findings.Severity]string{findings.Error: "error", findings.Warning: "warning", findings.Info: "notice"}
	githubData       = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperties = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes a workflow command for each finding, which GitHub Actions shows on the finding's line.
func GitHub(w io.Writer, list []findings.Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range list {
		fmt.Fprintf(out, "::%s ", githubLevels[f.Severity])
		if file, found := checkedOutPath(f); found {
			fmt.Fprintf(out, "file=%s,line=%d,", githubProperties.Replace(Printable(file)), f.Line)
		}
		fmt.Fprintf(out, "title=%s::%s\n", githubProperties.Replace(string(f.Reason)), githubData.Replace(standalone(f)))
	}
	return out.Flush()
}
