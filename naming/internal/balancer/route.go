package balancer

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// checkURL refuses what does not name a service.
func checkURL(req *http.Request) error {
	switch {
	case req.URL.Port() != "" && req.Response != nil:
		return fmt.Errorf("%w: redirect to %q: it leads out of the service", ErrInvalid, req.URL.Host)
	case req.URL.Port() != "":
		return fmt.Errorf("%w: service name %q: the port is the instance's to give", ErrInvalid, req.URL.Host)
	case req.URL.Scheme != "http" && req.URL.Scheme != "https":
		return fmt.Errorf("%w: scheme %q: it must be http or https", ErrInvalid, req.URL.Scheme)
	}
	return nil
}

// urlAt turns a URL of the service into the same URL at one instance.
func urlAt(in Instance, service *url.URL) (url.URL, error) {
	u := *service
	port := in.Port
	if u.Scheme == "https" {
		port = in.TLSPort
	}
	u.Host = net.JoinHostPort(in.Address, strconv.Itoa(port))
	if in.Path == "" || u.Path == "*" { // A star asks about the whole server.
		return u, nil
	}
	if u.Opaque != "" || climbs(u.Path) {
		return u, fmt.Errorf(`%w: URL: one that is opaque or has a ".." segment could leave the instance's path %s`, ErrInvalid, in.Path)
	}
	rest := u.EscapedPath()
	if rest != "" && rest[0] != '/' {
		rest = "/" + rest
	}
	setEscapedPath(&u, in.Path+rest)
	return u, nil
}

// climbs also counts "..;x", since servlet containers drop what follows a semicolon.
func climbs(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if name, _, _ := strings.Cut(segment, ";"); name == ".." {
			return true
		}
	}
	return false
}

// relocate turns the Location of an answer to sent back into a URL of the service,
// or following it would add the instance's path twice. One outside that path has
// no such URL, and is made absolute so that it is not mistaken for one.
func relocate(header http.Header, in Instance, sent, service *url.URL) {
	location := header.Get("Location")
	if in.Path == "" || location == "" {
		return
	}
	to, err := sent.Parse(location)
	if err != nil || !pointsAt(to, in) {
		return
	}
	if to.User == sent.User { // These are the caller's own credentials, which do not belong in a header.
		to.User = nil
	}
	if rest, ok := below(in.Path, to.EscapedPath()); ok {
		to.Host = service.Host
		setEscapedPath(to, rest)
		// A client keeps the caller's credentials and Host header only for a relative reference.
		if to.Scheme == service.Scheme && rest != "" && !strings.HasPrefix(rest, "//") {
			to.Scheme, to.User, to.Host = "", nil, ""
		}
	}
	header.Set("Location", to.String())
}

func pointsAt(u *url.URL, in Instance) bool {
	port, usual := in.Port, 80
	if u.Scheme == "https" {
		port, usual = in.TLSPort, 443
	}
	return strings.EqualFold(u.Hostname(), in.Address) && (u.Port() == fmt.Sprint(port) || u.Port() == "" && port == usual)
}

// below returns what follows prefix in path. They may differ in how they are escaped.
func below(prefix, path string) (rest string, ok bool) {
	depth := strings.Count(prefix, "/") + 1
	segments := strings.SplitN(path, "/", depth+1)
	head := strings.Join(segments[:min(depth, len(segments))], "/")
	return path[len(head):], unescaped(head) == unescaped(prefix)
}

func setEscapedPath(u *url.URL, escaped string) { u.Path, u.RawPath = unescaped(escaped), escaped }

// unescaped is for paths from an Instance and from URL.EscapedPath, which are well formed.
func unescaped(escaped string) string {
	path, _ := url.PathUnescape(escaped)
	return path
}
