package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
)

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

// withoutCredentials returns env less the variables that hold or locate secrets.
func withoutCredentials(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc([]string{"auth", "auth-file", "tls-cert", "tls-key"}, func(flag string) bool {
			return strings.HasPrefix(entry, variableOf(flag)+"=")
		})
	})
}
