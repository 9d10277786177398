package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/zkdocent/docent/client"
)

// A connection has the settings that come from flags or else the environment.
type connection struct {
	flags *pflag.FlagSet

	servers                 string
	timeout, sessionTimeout time.Duration
	auth, authFile          string
	private                 bool
	tls                     bool
	tlsCA, tlsCert, tlsKey  string
	tlsServerName           string
	verbose                 bool
}

func (cn *connection) connectionFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	f.StringVarP(&cn.servers, "servers", "s", "127.0.0.1:2181", "the connect string, `host:port,host:port/chroot`")
	f.DurationVar(&cn.timeout, "timeout", 10*time.Second, "the limit for connecting, and for a call that waits for no one")
	f.DurationVar(&cn.sessionTimeout, "session-timeout", 30*time.Second, "how long the servers wait for this process if it falls silent")
	f.StringVar(&cn.auth, "auth", "", "digest credentials, `user:password`; ps shows flags, so prefer the file or the variable")
	f.StringVar(&cn.authFile, "auth-file", "", "a `file` that holds user:password")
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
	authByFlag := cn.flags.Changed("auth") || cn.flags.Changed("auth-file")
	cn.flags.VisitAll(func(flag *pflag.Flag) {
		value, set := os.LookupEnv(variableOf(flag.Name))
		switch {
		case !set, flag.Changed, authByFlag && strings.HasPrefix(flag.Name, "auth"):
		case value == "" && flag.Name != "servers": // a script's empty list must not become localhost
		case flag.Value.Set(value) != nil:
			err = usagef("%s is not a valid %s", variableOf(flag.Name), flag.Value.Type())
		}
	})
	return err
}

// withoutCredentials returns env less the variables that hold or locate secrets.
func withoutCredentials(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc([]string{"auth", "auth-file", "tls-cert", "tls-key"}, func(flag string) bool {
			return strings.HasPrefix(entry, variableOf(flag)+"=")
		})
	})
}

func (cn *connection) connect(ctx context.Context) (*client.Client, error) {
	if err := cn.readEnvironment(); err != nil {
		return nil, err
	}
	opts, err := cn.options()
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
	var logger *slog.Logger
	if cn.verbose { // the text handler quotes whatever is not printable
		logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	opts := []client.Option{client.WithSessionTimeout(cn.sessionTimeout), client.WithLogger(logger)}
	if cn.auth != "" || cn.authFile != "" {
		user, password, err := cn.credentials()
		if err != nil {
			return nil, err
		}
		opts = append(opts, client.WithDigestAuth(user, password))
	} else if cn.private && cn.tlsCert == "" {
		return nil, usagef("--private needs credentials or a client certificate")
	}
	if cn.private {
		opts = append(opts, client.WithACL(client.CreatorACL(client.PermAll)))
	}
	if cn.tls || cn.tlsCA+cn.tlsCert+cn.tlsKey+cn.tlsServerName != "" {
		config, err := cn.tlsConfig()
		if err != nil {
			return nil, err
		}
		opts = append(opts, client.WithTLS(config))
	}
	return opts, nil
}

func (cn *connection) credentials() (user, password string, _ error) {
	text := cn.auth
	if cn.authFile != "" {
		if text != "" {
			return "", "", usagef("give the credentials themselves or their file, not both")
		}
		data, err := readSetting("auth-file", cn.authFile)
		if err != nil {
			return "", "", err
		}
		text = string(data)
	}
	text = strings.TrimRight(text, "\r\n")
	user, password, ok := strings.Cut(text, ":")
	if !ok || strings.ContainsAny(text, "\r\n\x00") {
		return "", "", usagef("the credentials must be one line of UTF-8, user:password")
	}
	return user, password, nil
}

func (cn *connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: cn.tlsServerName}
	if cn.tlsCA != "" {
		authorities, err := readSetting("tls-ca", cn.tlsCA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, usagef("--tls-ca: the file has no PEM certificate")
		}
	}
	if (cn.tlsCert == "") != (cn.tlsKey == "") {
		return nil, usagef("--tls-cert and --tls-key need each other")
	}
	if cn.tlsCert != "" {
		cert, certErr := readSetting("tls-cert", cn.tlsCert)
		key, keyErr := readSetting("tls-key", cn.tlsKey)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, usagef("--tls-cert and --tls-key: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// readSetting keeps the file's name out of its error, in case the user gave the
// secret in its place.
func readSetting(flag, file string) ([]byte, error) {
	data, err := os.ReadFile(file) //nolint:gosec // the user names it
	if err != nil {
		return nil, usagef("--%s: cannot read the file: %v", flag, errors.Unwrap(err))
	}
	return []byte(strings.TrimPrefix(string(data), "\ufeff")), nil
}
