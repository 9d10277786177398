package configwatch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A cacheFile keeps documents rather than a value, so that they are decoded and
// validated by the program that reads them, which may be a newer one.
type cacheFile string

type cacheContent struct {
	Paths     []string // that were watched, whether or not they existed
	Documents []Document
}

func (f cacheFile) read(paths []string) ([]Document, error) {
	text, err := os.ReadFile(string(f))
	if err != nil {
		return nil, err
	}
	var content cacheContent
	if json.Unmarshal(text, &content) != nil || len(content.Documents) == 0 {
		return nil, fmt.Errorf("%q is damaged", f)
	}
	if !slices.Equal(content.Paths, paths) {
		return nil, fmt.Errorf("%q was written for the paths %q", f, content.Paths)
	}
	return content.Documents, nil
}

func (f cacheFile) write(paths []string, docs []Document) error {
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(string(f))+"-*") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(json.NewEncoder(temp).Encode(cacheContent{paths, docs}), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), string(f))
}
