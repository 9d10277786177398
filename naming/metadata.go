package naming

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// metadataOf returns the simple values among a payload's fields, and among those
// of its metadata object, where Spring and Dubbo keep theirs.
func metadataOf(payload json.RawMessage) (metadata map[string]string) {
	outer := fieldsOf(payload)
	inner, _ := outer["metadata"].(map[string]any)
	if outer[classKey] == springClass {
		outer = nil // WithSpringCloud adds these, and what is read must be what was registered
	}
	for _, fields := range []map[string]any{outer, inner} {
		for key, value := range fields {
			if text, ok := textOf(value); ok && key != classKey {
				if metadata == nil {
					metadata = make(map[string]string)
				}
				metadata[key] = text
			}
		}
	}
	return metadata
}

// fieldsOf keeps numbers as they are written.
func fieldsOf(payload json.RawMessage) (fields map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // a payload of another shape has none
	return fields
}

func textOf(value any) (string, bool) {
	switch value := value.(type) {
	case string, json.Number, bool:
		return fmt.Sprint(value), true
	case []any: // Jackson names the class where JSON would lose it, as in ["java.lang.Long",5]
		if len(value) == 2 && strings.HasPrefix(fmt.Sprint(value[0]), "java.") {
			return textOf(value[1])
		}
	}
	return "", false
}
