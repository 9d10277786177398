package zktest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/zkdocent/docent/zktest/internal/javaenv"
	"github.com/zkdocent/docent/zktest/internal/tether"
)

// A KDC is a real MIT Kerberos key distribution centre on loopback, with a realm of its own.
// It needs no DNS and reads none of the machine's Kerberos files. It is safe for concurrent use.
type KDC struct {
	realm   string
	prefix  string // of MIT's programs
	port    port
	group   *tether.Group
	process *tether.Process

	keytabs sync.Mutex // is held while a keytab is looked for and made
}

// NewKDC starts a KDC for a realm such as "EXAMPLE.TEST", and stops it when the test ends.
// Give it to [WithKerberos].
//
// On Debian and Ubuntu, the script in the package's documentation obtains a KDC if you give it the
// argument "kdc". Elsewhere, install MIT Kerberos with its server, such as Homebrew's krb5.
func NewKDC(t testing.TB, realm string) *KDC {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	k := &KDC{realm: realm}
	t.Cleanup(k.close)
	if err := k.start(ctx); err != nil {
		t.Fatalf("zktest: start a KDC: %v", err)
	}
	return k
}

// The files take the realm, the KDC's address, its directory and that of the programs.
const (
	krb5Config = `[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1
[realms]
%[1]s = {
	kdc = %[2]s
}
`
	// It listens on TCP alone, since the UDP port is the lock on its number.
	kdcConfig = `[kdcdefaults]
kdc_listen = ""
kdc_tcp_listen = %[2]s
[realms]
%[1]s = {
	database_name = %[3]s/principal
	key_stash_file = %[3]s/stash
	default_principal_flags = +preauth
}
[dbmodules]
db_module_dir = %[4]s/lib
[logging]
default = STDERR
`
)

func (k *KDC) start(ctx context.Context) (err error) {
	if k.prefix, err = javaenv.Kerberos(); err != nil {
		return err
	}
	if k.group, err = tether.NewGroup(); err != nil {
		return err
	}
	if k.port, err = reservePort(); err != nil {
		return err
	}
	for name, format := range map[string]string{k.Config(): krb5Config, k.path("kdc.conf"): kdcConfig} {
		if err := os.WriteFile(name, fmt.Appendf(nil, format, k.realm, k.Addr(), k.group.Dir, k.prefix), 0o600); err != nil {
			return err
		}
	}
	if err := k.run("sbin/kdb5_util", "create", "-s", "-P", rand.Text()); err != nil {
		return err
	}

	log, err := os.Create(k.path(logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := k.command("sbin/krb5kdc", "-n")
	cmd.Stdout, cmd.Stderr = log, log
	if k.process, err = k.group.Start(cmd); err != nil {
		return err
	}
	for {
		conn, err := dial(ctx, k.Addr())
		if err == nil {
			return conn.Close()
		}
		if k.process.Exited() || !sleep(ctx, pollInterval) {
			return fmt.Errorf("%w; its log ends:\n%s", err, tether.LogTail(log.Name()))
		}
	}
}

func (k *KDC) close() {
	if k.process != nil {
		k.process.Kill()
	}
	if k.group != nil {
		k.group.Close()
	}
	if k.port.lock != nil {
		_ = k.port.lock.Close()
	}
}

// Addr returns the KDC's TCP address.
func (k *KDC) Addr() string { return k.port.addr() }

// Config returns the path of a krb5.conf for the KDC's clients.
func (k *KDC) Config() string { return k.path("krb5.conf") }

// Keytab returns the path of a keytab for a principal such as "app". The first call adds
// the principal to the realm.
func (k *KDC) Keytab(principal string) (string, error) {
	k.keytabs.Lock()
	defer k.keytabs.Unlock()
	keytab := k.path(url.PathEscape(principal) + ".keytab")
	if _, err := os.Stat(keytab); !errors.Is(err, os.ErrNotExist) {
		return keytab, err
	}
	if err := k.Admin("add_principal", "-randkey", principal); err != nil {
		return "", err
	}
	return keytab, k.Admin("ktadd", "-k", keytab, principal)
}

// Kinit writes a credential cache at path, with a ticket for the principal that lasts
// that many whole seconds. It adds the principal as [KDC.Keytab] does.
func (k *KDC) Kinit(principal, path string, lifetime time.Duration) error {
	keytab, err := k.Keytab(principal)
	if err != nil {
		return err
	}
	return k.run("bin/kinit", "-k", "-t", keytab, "-c", "FILE:"+path, "-l", fmt.Sprintf("%ds", lifetime/time.Second), principal)
}

// Admin runs one command of kadmin. For example, Admin("ktadd", "-k", keytab, "app") gives
// a principal new keys and adds them to its keytab.
func (k *KDC) Admin(command ...string) error {
	return k.run("sbin/kadmin.local", append([]string{"-p", "zktest"}, command...)...)
}

// Freeze stops the KDC as a long pause would: it accepts connections, and answers nothing.
func (k *KDC) Freeze() error { return k.process.Freeze() }

// Thaw lets a frozen KDC run again.
func (k *KDC) Thaw() error { return k.process.Thaw() }

func (k *KDC) path(name string) string { return filepath.Join(k.group.Dir, name) }

func (k *KDC) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(k.prefix, program), args...)
	cmd.Env = []string{
		"KRB5_CONFIG=" + k.Config(), "KRB5_KDC_PROFILE=" + k.path("kdc.conf"), "KRB5CCNAME=MEMORY:",
		"KRB5RCACHEDIR=" + k.group.Dir, "LD_LIBRARY_PATH=" + filepath.Join(k.prefix, "lib"),
	}
	return cmd
}

func (k *KDC) run(program string, args ...string) error {
	if output, err := k.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("zktest: %s: %w: %s", filepath.Base(program), err, output)
	}
	return nil
}
