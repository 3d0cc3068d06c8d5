package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kongrant/kongrant/internal/analysis/suggest"
	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/repository"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/version"
)

// inputFlags say which objects a command reads: files, a cluster, or files laid over a cluster.
type inputFlags struct {
	paths, kustomizations, exclude []string
	// partial accepts files of which a part is unknown. A command that writes configuration must not.
	partial bool
	// namespace is, after load, that of the kubeconfig's context if a cluster is read and -n is not given.
	namespace           string
	cluster             bool
	kubeconfig, context string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "`path` of a manifest file or folder, or - for standard input; repeatable")
	cmd.Flags().StringArrayVarP(&f.kustomizations, "kustomize", "k", nil, "`folder` of a kustomization to build, from local files; repeatable")
	cmd.Flags().StringArrayVar(&f.exclude, "exclude", nil, "`pattern` of paths to leave out of folders, such as examples or '**/*.tmpl.yaml'; repeatable")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "default", "`namespace` of the objects that name none; with --cluster, the context's by default")
	cmd.Flags().BoolVar(&f.cluster, "cluster", false, "read the live cluster, with any files laid over it; nothing is written")
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file; implies --cluster")
	cmd.Flags().StringVar(&f.context, "context", "", "`name` of the kubeconfig context; implies --cluster")
	lo.Must0(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	lo.Must0(cmd.MarkFlagDirname("kustomize"))
	lo.Must0(cmd.RegisterFlagCompletionFunc("namespace", cobra.NoFileCompletions))
	lo.Must0(cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := f.clientConfig().RawConfig() // With no kubeconfig there is nothing to offer.
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
}

func (f *inputFlags) readsFiles() bool { return len(f.paths)+len(f.kustomizations) > 0 }

func (f *inputFlags) readsCluster() bool { return f.cluster || f.kubeconfig != "" || f.context != "" }

func (f *inputFlags) clientConfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil // A migration would write a file.
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

// input is what the flags name.
type input struct {
	// files is empty, not nil, if only a cluster is read.
	files *repository.Environment
	// cluster is nil if only files are read.
	cluster *cluster.Reader
	// added is laid over the files and the cluster, and deleted is left out of both.
	added   []*store.Entry
	deleted []store.Ref
}

// load reads the objects, and says on standard error what it passed over.
func (f *inputFlags) load(cmd *cobra.Command, flavor kongspec.RouterFlavor) (source input, err error) {
	if !f.readsFiles() && !f.readsCluster() {
		return source, errors.New(`no input: name a file or folder with -f, standard input with "-f -", or the cluster with --cluster`)
	}
	if f.readsCluster() {
		config, err := f.restConfig(cmd)
		if err != nil {
			return source, err
		}
		if source.cluster, err = cluster.NewReader(config); err != nil {
			return source, err
		}
	}
	if source.files, err = f.loadFiles(cmd, f.paths, f.kustomizations, flavor); err != nil || source.cluster == nil {
		return source, err
	}
	namespaces := lo.Map(source.files.Entries(), func(entry *store.Entry, _ int) string { return entry.Namespace })
	defer source.showProgress(cmd)()
	if err := source.cluster.Read(cmd.Context(), append(namespaces, f.namespace)); err != nil {
		return source, fmt.Errorf("cannot read the cluster: %w", err)
	}
	return source, nil
}

func (f *inputFlags) restConfig(cmd *cobra.Command) (*rest.Config, error) {
	loader := f.clientConfig()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set --kubeconfig or KUBECONFIG, or choose a --context")
	}
	if err == nil && !cmd.Flags().Changed("namespace") {
		f.namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.UserAgent = "kongrant/" + version.String()
	return config, nil
}

func (in input) showProgress(cmd *cobra.Command) (stop func()) {
	if !report.IsTerminal(cmd.ErrOrStderr()) {
		return func() {}
	}
	return report.Progress(cmd.ErrOrStderr(), func() string { return fmt.Sprintf("Reading the cluster: %d objects", in.cluster.Received()) })
}

// translated is a translation with the input that it was made from.
type translated struct {
	*translator.Result
	source  input
	objects *store.Store
	// gaps says what the user may not read in the cluster.
	gaps []string
}

// translate fills in the findings' files and lines, and says on standard error what could not be read.
func (in input) translate(cmd *cobra.Command, options translator.Options) (result *translated, err error) {
	if result, err = in.translateQuietly(cmd, options); err == nil && len(result.gaps) > 0 {
		say(cmd.ErrOrStderr(), report.Yellow, "warning:", report.Gaps(result.gaps))
	}
	return result, err
}

// translateQuietly is translate for a command that reports the gaps itself.
func (in input) translateQuietly(cmd *cobra.Command, options translator.Options) (result *translated, err error) {
	if result, err = in.decide(cmd, options); result != nil {
		in.files.Locate(result.Findings)
	}
	if err == nil {
		err = checkGatewayName(options, result)
	}
	return result, err
}

// decide only translates, which spares parsing the files again for their findings' lines.
func (in input) decide(cmd *cobra.Command, options translator.Options) (result *translated, err error) {
	result = &translated{source: in}
	absences := in.files.Absences(in.cluster != nil)
	options.Unread = absences.Unread
	if in.cluster == nil {
		options.Offline = true
		for again := true; again; again = in.files.Borrow(result.Result) {
			result.objects = store.New(in.files.Entries()...)
			for _, entry := range in.added {
				stored := result.objects.Get(entry.Ref)
				applied := cluster.Applied(entry, stored)
				applied.Newcomer = stored == nil
				result.objects.Put(applied)
			}
			for _, ref := range in.deleted {
				result.objects.Delete(ref)
			}
			result.Result = translator.Translate(result.objects, options)
		}
	} else {
		defer in.showProgress(cmd)()
		change := cluster.Change{Apply: slices.Concat(in.files.Entries(), in.added), Delete: in.deleted}
		result.objects, result.Result, err = in.cluster.Translate(cmd.Context(), change, options)
		if err != nil {
			return nil, fmt.Errorf("cannot read the cluster: %w", err)
		}
		result.gaps = in.cluster.Gaps()
	}
	if err := in.files.Review(result.Result, result.objects, absences); err != nil {
		return nil, err
	}
	if err = result.Check(); err != nil && len(result.gaps) > 0 {
		err = fmt.Errorf("%w that you may read: %s", err, report.Gaps(result.gaps))
	}
	return result, err
}

// retranslator returns a function that translates the input with more objects, and keeps the gaps up to date.
func (in input) retranslator(cmd *cobra.Command, options translator.Options, gaps *[]string) suggest.Translate {
	return func(added []*store.Entry) (*translator.Result, error) {
		in.added = added
		after, err := in.decide(cmd, options)
		if err != nil {
			return nil, err
		}
		*gaps = after.gaps
		return after.Result, nil
	}
}

// noArguments is for commands whose input comes by flag. A shell expands -f *.yaml into arguments.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: put -f before each file or folder", args[0])
	}
	return nil
}
