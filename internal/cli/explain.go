package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/explain"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

// question is what explain is asked, besides its argument.
type question struct {
	pipeline
	consumer, method string
	headers          []string
}

func newExplain() *cobra.Command {
	var (
		q      question
		format string
	)
	cmd := &cobra.Command{
		Use:   "explain (KIND/NAME | URL)",
		Short: "Show which plugins run for an object or a request, and why",
		Long: `Show the plugins that run for an object or a request, in Kong's order, for anonymous callers and for
each consumer that differs: where each comes from, which grant allows it and what it outranks. Then
show what is declared and does not run, and why. No request is sent, and no secret is shown.`,
		Example: `  kongrant explain service/api -n shop -f manifests/
  kongrant explain httproute/shop/orders --consumer partners/alice --cluster
  kongrant explain https://shop.test/orders -X POST -H 'X-Env: test' --cluster`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name an object, such as service/api, or a URL")
			}
			return noArguments(cmd, args[1:])
		},
	}
	q.registerForReport(cmd)
	cmd.Flags().StringVar(&q.consumer, "consumer", "", "answer only for this KongConsumer, as `[namespace/]name`")
	cmd.Flags().StringVarP(&q.method, "method", "X", "GET", "`method` of the request")
	cmd.Flags().StringArrayVarP(&q.headers, "header", "H", nil, "`header` of the request, as \"Name: value\"; repeatable")
	cliflags.Choice(cmd, &format, "output", "o", "format of the answer", "text", "json")
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var options explain.Options
		if format == "text" || cmd.Flags().Changed("limit") {
			options.Limit = int(limit())
		}
		answer, err := q.answer(cmd, args[0], options)
		if err != nil {
			return err
		}
		if stdout := cmd.OutOrStdout(); format == "text" {
			return report.Explanation(stdout, answer, report.StyleFor(stdout), limit())
		}
		return report.Document(cmd.OutOrStdout(), answer)
	}
	return cmd
}

func (q *question) answer(cmd *cobra.Command, subject string, options explain.Options) (answer *explain.Explanation, err error) {
	isURL := strings.Contains(subject, "://")
	if !isURL && (cmd.Flags().Changed("method") || len(q.headers) > 0) {
		return nil, errors.New("--method and --header go with a URL")
	}
	if _, err := parseObject(subject, q.input.namespace); !isURL && err != nil {
		return nil, fmt.Errorf("%w; a URL starts with http:// or https://", err)
	}
	translation, source, err := q.load(cmd)
	if err != nil {
		return nil, err
	}
	result, err := source.decide(cmd, translation)
	if err == nil {
		err = checkGatewayName(translation, result)
	}
	if err != nil {
		return nil, err
	}
	if options.Reported, err = result.askController(cmd, translation); err != nil {
		return nil, err
	}
	if source.cluster != nil {
		options.Unread = source.cluster.Unread
	}
	noteManagedGateways(cmd, result)
	if q.consumer != "" {
		if options.Consumer, err = q.lookUp(result, store.KongConsumers.Kind.Kind+"/"+q.consumer); err != nil {
			return nil, err
		}
	}
	answer, err = q.ask(result, subject, isURL, options)
	if err == nil {
		answer.Unknown = result.gaps
		source.files.Locate(answer.Findings)
	}
	return answer, err
}

func (q *question) ask(result *translated, subject string, isURL bool, options explain.Options) (*explain.Explanation, error) {
	if isURL {
		request, err := router.NewRequest(q.method, subject, q.headers)
		if err != nil {
			return nil, err
		}
		return explain.Request(result.Result, request, result.Flavor, options)
	}
	object, err := q.lookUp(result, subject)
	if err != nil {
		return nil, err
	}
	return explain.Object(result.Result, object, options)
}

func (q *question) lookUp(result *translated, name string) (*store.Entry, error) {
	ref, err := parseObject(name, q.input.namespace)
	if err != nil {
		return nil, err
	}
	return result.find(ref)
}
