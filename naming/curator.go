package naming

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zkdocent/docent/client"
)

// Jackson loads the class that a payload names under classKey.
const (
	classKey    = "@class"
	mapClass    = "java.util.LinkedHashMap"
	springClass = "org.springframework.cloud.zookeeper.discovery.ZookeeperInstance"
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

func encodePayload(in Instance, spring bool) (json.RawMessage, error) {
	if len(in.Payload) > 0 {
		if err := vetPayload(in); err != nil || !in.Disabled {
			return in.Payload, err
		}
		return outOfService(in.Payload)
	}
	metadata := make(map[string]string)
	for key, value := range in.Metadata {
		if key == classKey || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("%w metadata %q: it must be UTF-8, and the key %s is Java's", ErrInvalid, key, classKey)
		}
		metadata[key] = value
	}
	switch {
	case spring:
		metadata[StatusKey] = cmp.Or(metadata[StatusKey], statusUp)
		if in.Disabled { // Spring heeds only the status
			metadata[StatusKey] = statusOutOfService
		}
		return json.Marshal(map[string]any{classKey: springClass, "id": in.ID, "name": in.Name, "metadata": metadata})
	case len(metadata) == 0:
		return nil, nil // null suits a Java reader of any payload class
	}
	metadata[classKey] = mapClass
	return json.Marshal(metadata)
}

// outOfService sets the status in a payload of Spring's, and leaves any other alone.
func outOfService(payload json.RawMessage) (json.RawMessage, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // a payload of another shape has none
	if fields[classKey] != springClass {
		return payload, nil
	}
	metadata, _ := fields["metadata"].(map[string]any)
	if metadata == nil {
		metadata = make(map[string]any)
	}
	metadata[StatusKey], fields["metadata"] = statusOutOfService, metadata
	return json.Marshal(fields)
}

// vetPayload refuses what would lose metadata, and what would make Curator's
// queries fail for the whole service.
func vetPayload(in Instance) error {
	var payload any
	if json.Unmarshal(in.Payload, &payload) != nil {
		return fmt.Errorf("%w payload: it is not JSON", ErrInvalid)
	}
	if list, ok := payload.([]any); ok {
		if len(list) != 2 || !javaClass.MatchString(fmt.Sprint(list[0])) {
			return fmt.Errorf(`%w payload: Curator reads an array only as ["<Java class>", value]`, ErrInvalid)
		}
	}
	if len(in.Metadata) > 0 && !maps.Equal(in.Metadata, metadataOf(in.Payload)) {
		return fmt.Errorf("%w payload: it lacks the metadata; set only one of Payload and Metadata", ErrInvalid)
	}
	return nil
}

var javaClass = regexp.MustCompile(`^(\[.+|[a-zA-Z_][\w$]*(\.[\w$]+)+)$`)

// metadataOf returns the text fields of a payload, or of Spring's metadata.
func metadataOf(payload json.RawMessage) (metadata map[string]string) {
	var fields map[string]any
	_ = json.Unmarshal(payload, &fields) // a payload of another shape has none
	if fields[classKey] == springClass {
		fields, _ = fields["metadata"].(map[string]any)
	}
	for key, value := range fields {
		if text, ok := value.(string); ok && key != classKey {
			if metadata == nil {
				metadata = make(map[string]string)
			}
			metadata[key] = text
		}
	}
	return metadata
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
