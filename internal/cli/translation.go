package cli

import (
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
)

// pipeline is the flags and the first step of every command that translates its input once.
type pipeline struct {
	input       inputFlags
	translation cliflags.Translation
	schemas     string
	// routerNote says where the router flavor is from, if it was looked for in the cluster.
	routerNote string
}

func (p *pipeline) register(cmd *cobra.Command) {
	p.input.register(cmd)
	p.translation.Register(cmd)
	cmd.Flags().StringVar(&p.schemas, "schemas", "", "`path` of a file from \"kongrant schemas\", to check plugin config against")
	lo.Must0(cmd.MarkFlagFilename("schemas", "json"))
	cliflags.RegisterSettings(cmd, cliflags.DefaultSettings)
}

// registerForReport is register for a command that writes no configuration, and so can do with part of the input.
func (p *pipeline) registerForReport(cmd *cobra.Command) {
	p.register(cmd)
	p.input.partial = true
}

func (p *pipeline) options(cmd *cobra.Command) (options translator.Options, err error) {
	if err := cliflags.ApplySettings(cmd.Flags()); err != nil {
		return options, err
	}
	if options, err = p.translation.Options(); err != nil {
		return options, err
	}
	if p.input.partial && p.input.readsCluster() && !cmd.Flags().Changed("router-flavor") && !cmd.Flags().Changed("kong-admin-url") {
		p.findRouter(cmd, &options)
	}
	if cmd.Flags().Changed("schemas") {
		err = applySchemas(cmd, p.schemas, &options)
	}
	return options, err
}

func (p *pipeline) findRouter(cmd *cobra.Command, options *translator.Options) {
	config, err := p.input.restConfig(cmd)
	if err != nil {
		return // Reading the input reports it.
	}
	if flavor, kong, err := cluster.FindRouterFlavor(cmd.Context(), config, options.IngressClass); err != nil {
		p.routerNote = fmt.Sprintf("Kong's router flavor is taken to be %s; give --router-flavor if it is not (%v)", options.Target.Flavor, err)
	} else {
		options.Target.Flavor, p.routerNote = flavor, fmt.Sprintf("Kong's router flavor is %s, as in %s", flavor, kong)
	}
}

// load reads the input, for a command that translates it by itself.
func (p *pipeline) load(cmd *cobra.Command) (options translator.Options, source input, err error) {
	if options, err = p.options(cmd); err == nil {
		source, err = p.input.load(cmd, options.Target.Flavor)
	}
	return options, source, err
}
