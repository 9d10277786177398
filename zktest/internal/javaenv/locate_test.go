package javaenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bareMachine hides the user's installs. It sets the environment, so these tests cannot run in parallel.
func bareMachine(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CACHE_HOME", "JAVA_HOME", "ZOOKEEPER_HOME", "PATH"} {
		t.Setenv(name, "")
	}
}

func touch(t *testing.T, elem ...string) string {
	path := filepath.Join(elem...)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, nil, 0o700))
	return path
}

func TestZooKeeperHomeComesBeforeTheCache(t *testing.T) {
	bareMachine(t)
	cached := touch(t, Cache("zookeeper"), "zookeeper.jar")
	jars, err := ZooKeeper()
	require.NoError(t, err)
	assert.Equal(t, []string{cached}, jars)

	home := filepath.Join(t.TempDir(), "odd [name]")
	t.Setenv("ZOOKEEPER_HOME", home)
	_, err = ZooKeeper()
	require.ErrorContains(t, err, "ZOOKEEPER_HOME")

	touch(t, home, "lib", "LICENSE.txt")
	released := touch(t, home, "lib", "zookeeper-3.9.3.jar")
	jars, err = ZooKeeper()
	require.NoError(t, err)
	assert.Equal(t, []string{released}, jars)
}

func TestCachedJavaComesBeforeTheSystems(t *testing.T) {
	bareMachine(t)
	_, err := Java()
	require.ErrorContains(t, err, "install-zookeeper.sh")

	t.Setenv("PATH", t.TempDir())
	t.Setenv("JAVA_HOME", t.TempDir())
	for _, dir := range []string{os.Getenv("PATH"), os.Getenv("JAVA_HOME") + "/bin", Cache("jre/bin"), Cache("jdk/bin")} {
		want := touch(t, dir, "java")
		java, err := Java()
		require.NoError(t, err)
		assert.Equal(t, want, java[0])
	}
}
