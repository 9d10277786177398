package syntax

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const defaultPort = "2181"

// ErrInvalidConnectString is matched by every error of ParseConnectString.
var ErrInvalidConnectString = errors.New("invalid connect string")

// ParseConnectString reads "host[:port],host[:port][/chroot]". Each server comes
// back as host:port, and the chroot is empty or a valid path.
func ParseConnectString(connect string) (servers []string, root string, err error) {
	servers, root, err = splitConnectString(connect)
	switch {
	case err == nil:
		return servers, root, nil
	case strings.Contains(connect, "@"), strings.Contains(connect, "://"):
		// Nothing of it is quoted, since it may hold a password.
		return nil, "", fmt.Errorf("%w: write host:port,host:port/chroot, with no scheme and no credentials", ErrInvalidConnectString)
	default:
		return nil, "", fmt.Errorf("%w %q: %w", ErrInvalidConnectString, connect, err)
	}
}

func splitConnectString(connect string) (servers []string, root string, err error) {
	hosts, path, _ := strings.Cut(connect, "/")
	for entry := range strings.SplitSeq(hosts, ",") {
		if entry = trim(entry); entry == "" {
			continue
		}
		s, err := parseServer(entry)
		if err != nil {
			return nil, "", err
		}
		servers = append(servers, s)
	}
	path = strings.TrimSuffix(trim(path), "/")
	switch {
	case len(servers) == 0:
		return nil, "", errors.New("it names no server")
	case hasServer(path, servers):
		return nil, "", errors.New("commas separate servers, and the chroot goes once, after the last server, as in zk1:2181,zk2:2181/app")
	case path == "":
		return servers, "", nil
	}
	if err := ValidatePath("/" + path); err != nil {
		return nil, "", fmt.Errorf("chroot: %w", err)
	}
	return servers, "/" + path, nil
}

// hasServer reports whether a chroot has swallowed a part of the list of servers.
// Such a client would work, in a tree that no other client shares.
func hasServer(chroot string, servers []string) bool {
	if strings.ContainsAny(chroot, ",;|") {
		return true
	}
	// Spaces and colons also stand in real names, as in "my app" or "app:2".
	words := strings.Fields(chroot)
	for i, word := range words {
		host, rest, _ := strings.Cut(word, "/")
		if _, port, _ := net.SplitHostPort(host); i > 0 && (portNumber.MatchString(port) || rest == words[0]) {
			return true
		}
		for segment := range strings.SplitSeq(word, "/") {
			_, port, err := net.SplitHostPort(segment)
			if err == nil && slices.ContainsFunc(servers, func(s string) bool { return strings.HasSuffix(s, ":"+port) }) {
				return true
			}
		}
	}
	return false
}

var portNumber = regexp.MustCompile(`^\d{2,5}$`)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func parseServer(entry string) (string, error) {
	host, port, err := net.SplitHostPort(entry)
	if err != nil { // it has no port, or is wrong in a way that the host will show
		host, port = entry, defaultPort
		if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
			host = host[1 : len(host)-1]
		}
	}
	host, port = trim(host), trim(port)
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return "", fmt.Errorf("%q is neither a host name nor an IP address (commas separate servers)", host)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%q is not a port from 1 to 65535", port)
	}
	return net.JoinHostPort(host, port), nil
}

// trim drops the spaces, line ends and byte order mark that a file may add.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}
