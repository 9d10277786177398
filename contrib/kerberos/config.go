package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// A config has the values of krb5.conf, each under its section and the names that lead to
// it. It judges only those that are asked for. The parser of gokrb5 is not used, because it
// skips includes, and fails on settings that many machines have.
type config map[string][]string

func (c config) all(names ...string) []string { return c[strings.Join(names, "\n")] }

// first returns the value that counts if a setting is given several times, or "".
func (c config) first(names ...string) string {
	if values := c.all(names...); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (c config) add(names []string, name, value string) {
	key := strings.Join(append(names, name), "\n")
	c[key] = append(c[key], value)
}

// realmOf returns the realm to which a host or its nearest domain is mapped, or "".
func (c config) realmOf(host string) string {
	name := strings.ToLower(host)
	for name != "" {
		_, parent, _ := strings.Cut(name, ".")
		if realm := cmp.Or(c.first("domain_realm", name), c.first("domain_realm", "."+parent)); realm != "" {
			return realm
		}
		name = parent
	}
	return ""
}

// likelyRealmOf returns the realm that MIT's tools try last for a host: its domain in
// capitals, or else the default realm.
func (c config) likelyRealmOf(host string) string {
	_, domain, _ := strings.Cut(host, ".")
	if domain == "" || net.ParseIP(host) != nil {
		return c.first("libdefaults", "default_realm")
	}
	return strings.ToUpper(domain)
}

// realmsBetween returns the realms through which the file leads from one realm to another, in order.
func (c config) realmsBetween(from, to string) []string {
	realms := slices.Clone(c.all("capaths", from, to))
	return slices.DeleteFunc(realms, func(realm string) bool { return realm == "." }) // A dot stands for direct trust.
}

type lookupSRV func(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)

// kdcsOf returns the addresses of a realm's KDCs, from the file or else from DNS.
func (c config) kdcsOf(ctx context.Context, realm string, lookup lookupSRV) (addresses []string, _ error) {
	for _, kdc := range c.all("realms", realm, "kdc") {
		kdc, _, _ = strings.Cut(strings.ReplaceAll(kdc, "\t", " "), " ") // Whatever follows the address is a remark.
		kdc = strings.TrimPrefix(strings.TrimPrefix(kdc, "tcp/"), "udp/")
		if strings.Contains(kdc, "://") { // a proxy over HTTPS
			continue
		}
		if _, _, err := net.SplitHostPort(kdc); err != nil {
			kdc = net.JoinHostPort(strings.Trim(kdc, "[]"), "88")
		}
		addresses = append(addresses, kdc)
	}
	if len(addresses) > 0 {
		return addresses, nil
	}

	const unlisted = "krb5.conf lists no KDC of %s that takes TCP"
	if slices.Contains([]string{"false", "no", "n", "off", "nil", "0"}, strings.ToLower(c.first("libdefaults", "dns_lookup_kdc"))) {
		return nil, failuref(unlisted, realm)
	}
	_, records, err := lookup(ctx, "kerberos", "tcp", realm+".")
	for _, record := range records {
		addresses = append(addresses, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
	}
	switch dnsErr := new(net.DNSError); {
	case len(addresses) > 0:
		return addresses, nil
	case err == nil, errors.As(err, &dnsErr) && dnsErr.IsNotFound:
		return nil, failuref(unlisted+", nor does DNS", realm)
	}
	return nil, fmt.Errorf(unlisted+": %w", realm, err)
}
