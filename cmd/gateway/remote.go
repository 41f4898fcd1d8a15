package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/client"
)

const defaultURL = "http://127.0.0.1:8080"

// remote is what a command that calls a gateway works with.
type remote struct {
	*client.Client
	printer

	urls          []string
	token, caCert string
	timeout       time.Duration
	// retryFor and onRetry are for the commands that send records.
	retryFor time.Duration
	onRetry  func(error)
}

// addFlags gives a command, and those below it, the flags that find a gateway.
// The environment is read later, so that help never shows a token.
func (r *remote) addFlags(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.StringSliceVar(&r.urls, "url", nil, "a node's `URL`; give several to fail over (default $GATEWAY_URL, or "+defaultURL+")")
	flags.StringVar(&r.token, "token", "", "bearer token (default $GATEWAY_TOKEN)")
	flags.StringVar(&r.caCert, "ca-cert", "", "PEM `file` of the authorities to trust for https (default $GATEWAY_CA_CERT, or the system's)")
	flags.DurationVar(&r.timeout, "timeout", time.Minute, "how long to wait for a node that does not answer")
	flags.BoolVar(&r.asJSON, "json", false, "print JSON")
}

// run connects before it runs an action.
func (r *remote) run(action func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		r.out = command.OutOrStdout()
		if err := r.connect(); err != nil {
			return err
		}
		defer r.Close()
		err := action(command.Context(), args)
		if client.StatusOf(err) == http.StatusUnauthorized {
			return fmt.Errorf("%w (give a token with --token or GATEWAY_TOKEN)", err)
		}
		if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
			return fmt.Errorf("%w (name the authority's certificate with --ca-cert)", err)
		}
		return cmp.Or(err, r.writeErr)
	}
}

func (r *remote) connect() (err error) {
	config := client.Config{
		URLs:    r.urls,
		Token:   strings.TrimSpace(cmp.Or(r.token, os.Getenv("GATEWAY_TOKEN"))),
		Timeout: r.timeout, RetryFor: r.retryFor, OnRetry: r.onRetry,
	}
	if r.urls == nil {
		config.URLs = strings.FieldsFunc(cmp.Or(os.Getenv("GATEWAY_URL"), defaultURL), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	}
	if r.timeout <= 0 {
		return errors.New("--timeout must be longer than 0")
	}
	if config.TLS, err = trustOnly(cmp.Or(r.caCert, os.Getenv("GATEWAY_CA_CERT"))); err != nil {
		return err
	}
	r.Client, err = client.New(config)
	return err
}

func trustOnly(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--ca-cert: %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// parent groups commands that call a gateway. Left to cobra, a misspelt subcommand would print help and succeed.
func (r *remote) parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			var names []string
			for _, child := range children {
				names = append(names, child.Name())
			}
			return fmt.Errorf("`%s` has no command %q; it has %s", command.CommandPath(), args[0], strings.Join(names, ", "))
		},
	}
	r.addFlags(command)
	command.AddCommand(children...)
	return command
}

const anyNumber = 1 << 30

// argumentCount answers a wrong number of arguments with the command's usage line.
func argumentCount(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; usage: %s", command.UseLine())
		}
		return nil
	}
}
