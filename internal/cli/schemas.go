package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/pluginschema"
)

const maxSchemaBytes = 64 << 20

func newSchemas() *cobra.Command {
	var admin cliflags.Admin
	cmd := &cobra.Command{
		Use:   "schemas --kong-admin-url URL",
		Short: "Print a gateway's plugin schemas, for checking plugin config offline",
		Long: `Print the schemas of a gateway's plugins, custom ones included. With the saved file, --schemas
checks plugin config where the gateway cannot be reached. The file holds none of your configuration.`,
		Example: `  kongrant schemas --kong-admin-url https://kong.internal:8444 > kong-schemas.json
  kongrant check -f manifests/ --schemas kong-schemas.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			gateway, err := admin.OneGateway()
			if err != nil {
				return err
			}
			defer gateway.Close()
			catalog, err := gateway.Catalog(cmd.Context())
			if err != nil {
				return fmt.Errorf("cannot read the gateway's schemas: %w", err)
			}
			return catalog.Write(cmd.OutOrStdout())
		},
	}
	admin.RegisterForReading(cmd)
	return cmd
}

// inspectGateway makes the options those of the one gateway that the flags name. The caller closes its client.
func inspectGateway(cmd *cobra.Command, admin *cliflags.Admin, options *translator.Options) (*adminapi.Client, error) {
	gateway, err := admin.OneGateway()
	if err != nil {
		return nil, err
	}
	info, err := gateway.Inspect(cmd.Context())
	if err != nil {
		gateway.Close()
		return nil, fmt.Errorf("cannot read the gateway's schemas: %w", err)
	}
	options.Kong, options.Schemas = info.Target, info.Schemas
	return gateway, nil
}

// applySchemas makes the options those of the gateway that the output of "kongrant schemas" came from.
func applySchemas(cmd *cobra.Command, path string, options *translator.Options) error {
	catalog, err := readCatalog(path)
	if err != nil {
		return fmt.Errorf("--schemas %q: %w", path, err)
	}
	options.Schemas = pluginschema.ParseAll(catalog.Plugins)
	options.Target.Plugins = options.Schemas.Traits()
	if !cmd.Flags().Changed("kong-edition") {
		options.Target.Edition = catalog.Edition
	}
	return nil
}

func readCatalog(path string) (*pluginschema.Catalog, error) {
	// Open takes UTF-16 too, which PowerShell's ">" writes.
	file, err := manifest.Open(path, strings.NewReader(""), maxSchemaBytes)
	if errors.Is(err, manifest.ErrTooLarge) {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSchemaBytes>>20)
	} else if err != nil {
		return nil, errors.Unwrap(err) // The caller names the path.
	}
	return pluginschema.ReadCatalog(file.Text)
}
