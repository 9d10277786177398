package main

import (
	"context"
	"crypto/tls"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/zkdocent/docent/client"
)

// A connection has the settings that come from flags or else the environment.
type connection struct {
	flags  *pflag.FlagSet
	stderr *spool

	servers                 string
	timeout, sessionTimeout time.Duration
	auth, authFile          string
	sasl, saslFile          string
	kerberos                bool
	keytab, principal       string
	servicePrincipal        string
	private                 bool
	tls                     bool
	tlsCA, tlsCert, tlsKey  string
	tlsServerName           string
	verbose                 bool

	secure *tls.Config // set by readOptions, unless TLS is off
}

func (cn *connection) connectionFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	f.StringVarP(&cn.servers, "servers", "s", "127.0.0.1:2181", "the connect string, `host:port,host:port/chroot`")
	f.DurationVar(&cn.timeout, "timeout", 10*time.Second, "the limit for connecting, and for a call that waits for no one")
	f.DurationVar(&cn.sessionTimeout, "session-timeout", 30*time.Second, "how long the servers wait for this process if it falls silent")
	f.StringVar(&cn.auth, "auth", "", "digest credentials, `user:password`; ps shows flags, so prefer the file or the variable")
	f.StringVar(&cn.authFile, "auth-file", "", "a `file` that holds user:password")
	f.StringVar(&cn.sasl, "sasl", "", "log in with SASL DIGEST-MD5 as `user:password`; prefer the file or the variable")
	f.StringVar(&cn.saslFile, "sasl-file", "", "a `file` that holds user:password for SASL")
	f.BoolVar(&cn.kerberos, "kerberos", false, "log in with the ticket that kinit has stored; the other Kerberos flags imply it")
	f.StringVar(&cn.keytab, "kerberos-keytab", "", "a keytab `file` to log in with, in place of that ticket")
	f.StringVar(&cn.principal, "kerberos-principal", "", "the `name` to take from a keytab that has several")
	f.StringVar(&cn.servicePrincipal, "kerberos-service", "", "the servers' `principal`, if it is not zookeeper/_HOST")
	f.BoolVar(&cn.private, "private", false, "let only these credentials use the znodes that are created")
	f.BoolVar(&cn.tls, "tls", false, "connect with TLS; the other TLS flags imply it")
	f.StringVar(&cn.tlsCA, "tls-ca", "", "a PEM `file` of the authorities to trust in place of the system's")
	f.StringVar(&cn.tlsCert, "tls-cert", "", "a PEM `file` with the client's certificate")
	f.StringVar(&cn.tlsKey, "tls-key", "", "a PEM `file` with its key")
	f.StringVar(&cn.tlsServerName, "tls-server-name", "", "the `name` to verify in place of each server's")
	f.BoolVarP(&cn.verbose, "verbose", "v", false, "log what happens to the connection")
	f.VisitAll(func(flag *pflag.Flag) { flag.Usage += " [$" + variableOf(flag.Name) + "]" })
	cn.flags = f
	return f
}

func variableOf(flag string) string {
	return "DOCENT_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment runs after parsing, so that help never shows a variable's value
// as a default.
func (cn *connection) readEnvironment() (err error) {
	cn.flags.VisitAll(func(flag *pflag.Flag) {
		value, set := os.LookupEnv(variableOf(flag.Name))
		secret := strings.TrimSuffix(flag.Name, "-file") // either flag of a pair overrides both variables
		switch {
		case !set, cn.flags.Changed(secret), cn.flags.Changed(secret + "-file"):
		case value == "" && flag.Name != "servers": // a script's empty list must not become localhost
		case flag.Value.Set(value) != nil:
			err = usagef("%s is not a valid %s", variableOf(flag.Name), flag.Value.Type())
		}
	})
	return err
}

// readOptions reads the environment, and the files that the settings name.
func (cn *connection) readOptions(ctx context.Context) ([]client.Option, error) {
	if err := cn.readEnvironment(); err != nil {
		return nil, err
	}
	var opts []client.Option
	err := interruptible(ctx, func() (err error) { // a file of credentials may be a pipe
		opts, err = cn.options()
		return err
	})
	if err != nil {
		return nil, err
	}
	return opts, nil
}

func (cn *connection) connect(ctx context.Context) (*client.Client, error) {
	opts, err := cn.readOptions(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cn.timeout)
	defer cancel()
	return client.Connect(ctx, cn.servers, opts...)
}

func (cn *connection) options() ([]client.Option, error) {
	if cn.timeout <= 0 {
		return nil, usagef("--timeout must be above zero")
	}
	if strings.HasPrefix(cn.servers, "asl=") { // the error about this connect string would quote a password
		return nil, usagef("write --sasl with two dashes")
	}
	var logger *slog.Logger
	if cn.verbose { // the text handler quotes whatever is not printable
		logger = slog.New(slog.NewTextHandler(cn.stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	opts := []client.Option{client.WithSessionTimeout(cn.sessionTimeout), client.WithLogger(logger)}
	logins, err := cn.logins()
	if err != nil {
		return nil, err
	}
	if cn.private && len(logins) == 0 && cn.tlsCert == "" {
		return nil, usagef("--private needs credentials or a client certificate")
	}
	opts = append(opts, logins...)
	if cn.private {
		opts = append(opts, client.WithACL(client.CreatorACL(client.PermAll)))
	}
	if cn.tls || cn.tlsCA+cn.tlsCert+cn.tlsKey+cn.tlsServerName != "" {
		if cn.secure, err = cn.tlsConfig(); err != nil {
			return nil, err
		}
		opts = append(opts, client.WithTLS(cn.secure))
	}
	return opts, nil
}
