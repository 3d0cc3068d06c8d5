// Command kongrant turns Kubernetes objects into Kong Gateway configuration.
package main

import (
	"context"
	"os"

	"github.com/kongrant/kongrant/internal/cli"
)

func main() {
	os.Exit(cli.RunAs(context.Background(), os.Args[0], os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
