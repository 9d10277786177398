package naming

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
)

// A record is Curator's ServiceInstance in JSON.
type record struct {
	Name        string          `json:"name"`
	ID          any             `json:"id"`
	Address     string          `json:"address"`
	Port        *json.Number    `json:"port"` // Jackson takes "80" too
	SSLPort     *json.Number    `json:"sslPort"`
	Payload     json.RawMessage `json:"payload"`
	Registered  int64           `json:"registrationTimeUTC"`
	ServiceType string          `json:"serviceType"`
	URISpec     any             `json:"uriSpec"`
	Enabled     json.RawMessage `json:"enabled,omitempty"` // old Curators refuse the key
}

func encodeInstance(in Instance, spring bool) ([]byte, error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	payload, err := encodePayload(in, spring)
	if err != nil {
		return nil, err
	}
	r := record{
		Name: in.Name, ID: in.ID, Address: in.Address, Port: encodePort(in.Port), SSLPort: encodePort(in.TLSPort),
		Payload: payload, Registered: in.Registered.UnixMilli(), ServiceType: "DYNAMIC", URISpec: uriSpec(in),
	}
	if in.Disabled {
		r.Enabled = json.RawMessage("false")
	}
	return json.Marshal(r)
}

// encodePort gives null for no port: Java takes any sslPort to mean TLS.
func encodePort(port int) *json.Number {
	if port == 0 {
		return nil
	}
	number := json.Number(strconv.Itoa(port))
	return &number
}

// uriSpec is the template from which Java readers build the instance's URI.
func uriSpec(in Instance) any {
	type part struct {
		Value    string `json:"value"`
		Variable bool   `json:"variable"`
	}
	before, after, port := "://", ":", "port"
	if strings.Contains(in.Address, ":") {
		before, after = "://[", "]:"
	}
	if in.TLSPort != 0 { // whereupon the scheme is https
		port = "ssl-port"
	}
	return map[string][]part{"parts": {{"scheme", true}, {before, false}, {"address", true}, {after, false}, {port, true}}}
}

// decodeInstance takes the name and the ID from the path, where they are unique.
func decodeInstance(entry client.Entry) (Instance, error) {
	if entry.Err != nil {
		return Instance{}, entry.Err
	}
	var r record
	err := json.Unmarshal(bytes.TrimPrefix(entry.Data, []byte("\ufeff")), &r)
	port, portErr := decodePort(r.Port)
	tlsPort, tlsErr := decodePort(r.SSLPort)
	in := Instance{
		Name: path.Base(path.Dir(entry.Path)), ID: path.Base(entry.Path),
		Address: strings.TrimSuffix(strings.TrimPrefix(r.Address, "["), "]"), Port: port, TLSPort: tlsPort,
		Disabled: r.Enabled != nil && strings.Trim(string(r.Enabled), `"`) != "true", // null is false to Jackson
		Metadata: metadataOf(r.Payload),
	}
	if string(r.Payload) != "null" {
		in.Payload = r.Payload
	}
	if r.Registered != 0 {
		in.Registered = time.UnixMilli(r.Registered)
	}
	if err = cmp.Or(err, portErr, tlsErr); err != nil {
		err = fmt.Errorf("%w record: %w", ErrInvalid, err)
	}
	if err = cmp.Or(err, in.validate()); err != nil {
		return Instance{}, &client.Error{Op: "read the instance", Path: entry.Path, Err: err}
	}
	return in, nil
}

func decodePort(number *json.Number) (int, error) {
	if number == nil {
		return 0, nil
	}
	port, err := strconv.Atoi(number.String())
	if err != nil {
		return 0, errors.New("a port is not an integer")
	}
	return port, nil
}
