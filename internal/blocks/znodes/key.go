package znodes

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"strings"
)

// KeyOf is the inverse of [KeyName], for the path of a keyed lock. If the name was cut, it returns the start of the key,
// and whole is false. If no key has that path, it returns "" and false.
func KeyOf(lockPath string) (key string, whole bool) {
	name := path.Base(lockPath)
	if name == "%" {
		return "", true
	}
	if key, err := url.PathUnescape(name); err == nil && KeyName(key) == name {
		return key, true
	}
	if len(name) != longest || name[kept] != '~' {
		return "", false
	}
	start := name[:kept]
	if i := strings.LastIndexByte(start, '%'); i > kept-len("%XX") { // The cut fell inside an escape.
		start = start[:i]
	}
	key, _ = url.PathUnescape(start) // After an error the key is empty.
	return key, false
}

// A name of over longest bytes is cut to kept. With its hash it then has longest again.
const longest, kept = 128, 63

// KeyName returns the name of the node for a key. lock.KeyPath documents it.
func KeyName(key string) string {
	if key == "" {
		return "%"
	}
	// Names that mean something to ZooKeeper, or to a lock on dir itself, have
	// their last byte escaped too.
	_, special := ParseTicket(key)
	special = special || key == "." || key == ".."

	var name strings.Builder
	for i := 0; i < len(key) && name.Len() <= longest; i++ {
		if b := key[i]; plain(b) && (!special || i < len(key)-1) {
			name.WriteByte(b)
		} else {
			fmt.Fprintf(&name, "%%%02X", b)
		}
	}
	if name.Len() > longest {
		return fmt.Sprintf("%s~%x", name.String()[:kept], sha256.Sum256([]byte(key)))
	}
	return name.String()
}

func plain(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' || b == '.'
}
