package naming

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
)

// StatusKey is the metadata key under which Spring Cloud keeps an instance's
// status. One that has any other than "UP" is not picked.
const StatusKey = "instance_status"

const statusUp, statusOutOfService = "UP", "OUT_OF_SERVICE"

// An Instance is one process that offers a service. The Metadata and Payload of
// one that comes from a [Service] are shared, so do not change them.
//
// The rules of [Registry.Register] do not apply to what other programs have written. Every node
// that holds a JSON object is listed, and a port outside 1 to 65535, such as Druid's -1, reads as
// 0.
//
// When an instance is read, Metadata has the payload's strings, numbers and booleans, as text. It
// also has those of a "metadata" object in the payload, where Spring and Dubbo keep theirs. These
// win over a field of the same name, and of Spring's payload they are the only ones. Lists and
// other objects are only in Payload.
//
// Path is read from Curator's uriSpec, such as "{scheme}://{address}:{port}/api/{name}". Curator's
// variables are filled in and escaped, and unknown ones are left empty. Dot segments and doubled
// slashes are removed. The template's scheme, host, port, query and fragment are not used. The
// uriSpec that Docent writes has the TLS port if there is one.
type Instance struct {
	Name     string // of the service
	ID       string // Register defaults it to a UUID
	Address  string // a host name or an IP address, without a port
	Port     int    // 0 if it has only a TLS port
	TLSPort  int    // 0 if it has none
	Disabled bool   // it is listed, but not picked

	// Path is what a [Transport] puts before each request's path, such as "/api/v2".
	// It is escaped as in a URL. It has no "." or ".." segment, and no slash at the end.
	Path string

	// Metadata travels in the payload. To register a payload of another shape,
	// set Payload instead.
	Metadata map[string]string
	Payload  json.RawMessage

	Registered time.Time // Register defaults it to now
}

// Available reports whether the instance takes requests: it has a usable address
// and port, it is not disabled, and its status is UP or absent.
func (in Instance) Available() bool {
	status := in.Metadata[StatusKey]
	return in.reachable() && !in.Disabled && (status == "" || strings.EqualFold(status, statusUp))
}

func (in Instance) reachable() bool { return in.HostPort() != "" || in.TLSHostPort() != "" }

// HostPort returns the address with Port, or "" if either is missing or unusable.
func (in Instance) HostPort() string { return in.withPort(in.Port) }

// TLSHostPort returns the address with TLSPort, or "" if either is missing or unusable.
func (in Instance) TLSHostPort() string { return in.withPort(in.TLSPort) }

func (in Instance) withPort(port int) string {
	if port <= 0 || port > math.MaxUint16 || validateAddress(in.Address) != nil {
		return ""
	}
	return net.JoinHostPort(in.Address, strconv.Itoa(port))
}

var hostName = regexp.MustCompile(`^[\w-][\w.-]{0,253}$`)

func validateAddress(address string) error {
	ip, notIP := netip.ParseAddr(address)
	switch {
	case address == "":
		return fmt.Errorf("%w: address: it is empty", ErrInvalid)
	case notIP != nil && !hostName.MatchString(address), ip.Zone() != "" && !hostName.MatchString(ip.Zone()):
		return fmt.Errorf("%w: address: it must be a host name or an IP address, with no scheme, port or brackets", ErrInvalid)
	case ip.IsUnspecified():
		return fmt.Errorf("%w: address %v: it is one to listen on, and others cannot reach it", ErrInvalid, ip)
	}
	return nil
}

// validate has the rules for what we write.
func (in Instance) validate() error {
	switch err := validateAddress(in.Address); {
	case err != nil:
		return err
	case in.Port < 0 || in.Port > math.MaxUint16, in.Port == 0 && in.TLSPort == 0:
		return fmt.Errorf("%w: port %d: it must be from 1 to 65535", ErrInvalid, in.Port)
	case in.TLSPort < 0 || in.TLSPort > math.MaxUint16:
		return fmt.Errorf("%w: TLS port %d: it must be from 1 to 65535", ErrInvalid, in.TLSPort)
	}
	return validatePath(in.Path)
}

// childPath returns dir/name, if name is one path segment. It is called what.
func childPath(dir, what, name string) (string, error) {
	if err := client.ValidatePath(dir); err != nil {
		return "", err
	}
	switch err := client.ValidatePath("/" + name); {
	case name == "":
		return "", fmt.Errorf("%w: %s: it is empty", ErrInvalid, what)
	case strings.Contains(name, "/"):
		return "", fmt.Errorf("%w: %s %q: it has a slash", ErrInvalid, what, name)
	case err != nil:
		return "", fmt.Errorf("%w: %s %q: %w", ErrInvalid, what, name, err)
	}
	return path.Join(dir, name), nil
}
