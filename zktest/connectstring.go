package zktest

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// splitConnect returns a connect string's addresses, each with a port, and its chroot.
// Its errors quote nothing, since a mistaken string may hold a password.
func splitConnect(connect string) (servers []string, chroot string, err error) {
	const padding = " \t\r\n\ufeff"
	hosts, path, _ := strings.Cut(connect, "/")
	if path = strings.TrimRight(path, padding+"/"); path != "" {
		chroot = "/" + path
	}
	for entry := range strings.SplitSeq(hosts, ",") {
		if entry = strings.Trim(entry, padding); entry == "" {
			continue
		}
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), "2181"
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(host, "@") {
			return nil, "", fmt.Errorf("entry %d of the connect string is not host:port", len(servers)+1)
		}
		servers = append(servers, net.JoinHostPort(host, port))
	}
	if len(servers) == 0 {
		return nil, "", errors.New("the connect string names no server")
	}
	return servers, chroot, nil
}
