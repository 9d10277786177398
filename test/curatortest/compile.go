package curatortest

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/zkdocent/docent/zktest/internal/javaenv"
)

//go:embed Peer.java
var baseSource []byte

// compiling lets parallel tests of one peer share a compilation.
var compiling sync.Mutex

// compile returns a directory with the classes of Peer and of source. It is kept
// in the user's cache, under a hash of what went into it.
func compile(ctx context.Context, source string, jars []string) (string, error) {
	text, err := os.ReadFile(source)
	if err != nil {
		return "", err
	}
	javac, err := javaenv.Tool("javac")
	if err != nil {
		return "", notInstalled("the Java compiler")
	}
	cache := javaenv.Cache("peers")
	if cache == "" {
		return "", errors.New("there is no cache directory for its classes; set HOME")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", baseSource, text, javac, jars))
	classes := filepath.Join(cache, fmt.Sprintf("%x", sum[:12]))

	compiling.Lock()
	defer compiling.Unlock()
	if exists(classes) {
		return classes, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, "partial")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	base := filepath.Join(partial, "Peer.java")
	if err := os.WriteFile(base, baseSource, 0o600); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, javac, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData",
		"--release", "17", "-proc:none", "-encoding", "UTF-8", "-cp", javaenv.ClassPath(jars...), "-d", partial, base, source)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("javac: %w\n%s", err, output)
	}
	// Another test binary may have got there first.
	if err := os.Rename(partial, classes); err != nil && !exists(classes) {
		return "", err
	}
	return classes, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
