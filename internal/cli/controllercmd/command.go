// Package controllercmd is "kongrant controller": its flags, its log and its signals.
package controllercmd

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/controller"
	"github.com/kongrant/kongrant/internal/version"
)

// heapGrowth is how far, in percent, the heap may grow between collections. The heap is mostly the
// cluster's objects, which stay, and Go would let it double.
const heapGrowth = 40

// New returns the subcommand.
func New() *cobra.Command {
	var flags controllerFlags
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Keep Kong configured from a cluster",
		Long: `Watch a cluster and keep Kong configured, in place of Kong Ingress Controller.

It takes that controller's flags. Each flag can also be given as a variable: --kong-admin-url is
CONTROLLER_KONG_ADMIN_URL. A flag beats its variable.`,
		Example: `  # One Kong, from outside the cluster
  kongrant controller --kubeconfig ~/.kube/config --kong-admin-url http://localhost:8001

  # Every pod behind a Service
  kongrant controller --kong-admin-svc kong/kong-admin --publish-service kong/kong-proxy`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := setFromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			if err := cliflags.ApplySettings(cmd.Flags(), gatewayFacts...); err != nil {
				return err
			}
			options, err := flags.options(cmd)
			if err != nil {
				return err
			}
			if !options.Profiling {
				runtime.MemProfileRate = 0 // Nobody could read the samples.
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(heapGrowth)
			}
			log := newLogger(cmd.ErrOrStderr(), flags.logFormat, flags.logLevel)
			log.Info("Starting kongrant", "version", version.String())
			flags.kic.logIdle(cmd.Flags(), log)
			c, err := controller.New(options, log)
			if err != nil {
				return err
			}
			if err := addWebhook(c, flags.webhook, options.Scope.Namespaces); err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context(), flags.termDelay)
			defer stop()
			return c.Run(ctx)
		},
	}
	flags.register(cmd)
	return cmd
}

// logLevels stops short of the level at which client-go would log the bodies of Secrets.
var logLevels = map[string]slog.Level{"error": slog.LevelError, "info": slog.LevelInfo, "debug": -1, "trace": slog.LevelDebug}

func newLogger(w io.Writer, format, level string) logr.Logger {
	options := &slog.HandlerOptions{Level: logLevels[level], ReplaceAttr: nameLevel}
	log := logr.FromSlogHandler(slog.NewTextHandler(w, options))
	if format == "json" {
		log = logr.FromSlogHandler(slog.NewJSONHandler(w, options))
	}
	klog.SetLogger(log)
	ctrllog.SetLogger(log)
	return log
}

// nameLevel writes each verbose level as DEBUG, since log collectors do not know slog's DEBUG+3.
func nameLevel(_ []string, attr slog.Attr) slog.Attr {
	if level, isLevel := attr.Value.Any().(slog.Level); isLevel && level < slog.LevelInfo {
		attr.Value = slog.AnyValue(slog.LevelDebug)
	}
	return attr
}

// untilSignal ends some time after the first SIGINT or SIGTERM. A second one ends the process.
func untilSignal(parent context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	signalled, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(signalled, func() {
		restore()
		time.AfterFunc(delay, cancel)
	})
	return ctx, cancel
}
