//go:build unix

package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

// reaches requires that an address leads to the server where the test wrote the lock "marker".
func (f fixture) reaches(address string) {
	f.Helper()
	require.Contains(f, f.relock("show", "marker", "--redis", address).ok(f.T), javaOwner)
}

func reservePort(t *testing.T) *testbed.Port {
	port, err := testbed.ReservePort()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	return port
}

func TestAddressesReachAServerWithPasswords(t *testing.T) {
	sockets, err := os.MkdirTemp("", "sock") // t.TempDir can be too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	socket := filepath.Join(sockets, "s")

	f := newFixture(t, "--unixsocket", socket)
	f.javaLock("marker", javaOwner, 1)
	f.reaches(socket)
	f.do("ACL", "SETUSER", "app", "on", ">p@ss/w#rd", "+@all", "~*")
	f.do("CONFIG", "SET", "requirepass", "hunter2")

	addr := f.server.Addr()
	f.reaches("redis://:hunter2@" + addr + "/0")
	f.reaches("redis://app:p%40ss%2Fw%23rd@" + addr)
	f.reaches(":hunter2@" + addr)
	f.reaches("unix://:hunter2@" + socket + "?db=0")
	f.with("REDISCLI_AUTH=hunter2").reaches(addr)
	f.relock("ls").fails(t, exitUnavailable, "NOAUTH", "REDIS_URL")
	f.relock("ls", "--redis", ":hunter2@"+addr+"/99").fails(t, exitUnavailable, "out of range")
}

func TestTLSWithAPrivateAuthorityAndAClientCertificate(t *testing.T) {
	parallel(t)
	testbed.NeedRealServer(t)
	port, file := reservePort(t), writeCertificate(t)
	server, err := testbed.Launch("--tls-port", strconv.Itoa(port.Number),
		"--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file)
	if err != nil {
		testbed.Skip(t, "a redis-server built with TLS")
	}
	t.Cleanup(server.Close)

	f := fixtureOn(t, "rediss://"+port.Addr(), server.Redis(t))
	f.javaLock("marker", javaOwner, 1)
	f.reaches("rediss://" + port.Addr() + "?cacert=" + file + "&cert=" + file + "&key=" + file)
	f.reaches("rediss://" + port.Addr() + "?skip_verify=true&cert=" + file)
	f.relock("ls").fails(t, exitUnavailable, "certificate")
}

// writeCertificate returns a file with a self-signed certificate for loopback, and its key.
func writeCertificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)

	file := filepath.Join(t.TempDir(), "test.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(file, text, 0o600))
	return file
}

func TestNoOutputShowsAPassword(t *testing.T) {
	f := newFixture(t)
	f.do("ACL", "SETUSER", "app", "on", ">hunter2", "+@all", "~*", "&*")
	good := "redis://app:hunter2@" + f.server.Addr()
	f = f.with("REDIS_URL=" + good)

	for _, args := range [][]string{
		{"--help"}, {"doctor"}, {"doctor", "--json"}, {good}, {"help", good}, {"ls", "-redis=" + good}, {"ls", "--json=" + good},
		{"doctor", good}, {"doctor", "app:hunter2@" + f.server.Addr()}, {"doctor", f.server.Addr() + "?password=hunter2"},
		{"ls", "--redis", "redis://nobody:hunter2@" + f.server.Addr()},
		{"ls", "--redis", good + "/x"}, {"ls", "--redis", good + "?bad=1"}, {"ls", "--redis", good + "?master_name=none"},
	} {
		r := f.relock(args...)
		require.NotEmpty(t, r.stdout+r.stderr)
		require.NotContains(t, r.stdout+r.stderr, "hunter2", args)
	}
}

func TestUnreachableRedisIsNeverBusyAndRunsNothing(t *testing.T) {
	f := newFixture(t)
	f.server.Freeze()
	frozen := f.script("--busy-exit 0 job", "echo ran").finish()
	frozen.fails(t, exitUnavailable, f.server.Addr())
	require.Empty(t, frozen.stdout)

	f.server.Kill()
	for _, command := range []string{"run -w 0 -E 0 job -- true", "ls", "show job", "break job", "doctor", "demo --redis " + f.server.Addr()} {
		f.relock(strings.Fields(command)...).fails(t, exitUnavailable, "connection refused")
	}
}

// exercise uses every command that reads or changes a lock.
func (f fixture) exercise() {
	holder := f.holder("job")
	require.Equal(f, exitBusy, f.try("job"))
	require.Equal(f, map[string]string{"job": "lock"}, f.list("j*"))
	waiter := f.script("job", "relock run job -- echo entered")
	f.relock("break", "job", "--holder", f.show("job").Holders[0].ID).ok(f.T)
	require.Equal(f, "entered\n", waiter.finish().ok(f.T))
	holder.wait().fails(f.T, exitLost)
}

func TestSentinel(t *testing.T) {
	parallel(t)
	group := testbed.StartSentinel(t)
	hosts := group.Sentinels.Addrs()
	f := fixtureOn(t, "redis://"+hosts[0]+"?master_name="+testbed.MasterName+"&addr="+hosts[1], group.Redis(t))
	f.javaLock("marker", javaOwner, 1)

	f.reaches(reservePort(t).Addr() + "?master_name=" + testbed.MasterName + "&addr=" + hosts[1])
	f.relock("ls", "--redis", hosts[0]).fails(t, exitUnavailable, "add ?master_name=")
	f.relock("ls", "--redis", hosts[0]+"?master_name=other").fails(t, exitUnavailable, "other")
	require.Contains(t, f.requireHealthy()["replicas"].Detail, "1 online")
	f.exercise()
}

func TestRunKeepsItsLockThroughAFailover(t *testing.T) {
	parallel(t)
	group := testbed.StartSentinel(t)
	f := fixtureOn(t, group.Sentinels[0].Addr()+"?master_name="+testbed.MasterName, group.Redis(t))
	holder := f.holder("--watchdog 5m job")

	master, err := group.Master()
	require.NoError(t, err)
	master.Kill()
	_, err = group.AwaitSuccessor(master)
	require.NoError(t, err)
	require.Equal(t, holder.cmd.Process.Pid, f.show("job").Holders[0].PID)
	holder.finish().ok(t)
	require.Equal(t, exitNo, f.relock("show", "job").code)
}

func TestCluster(t *testing.T) {
	parallel(t)
	cluster := testbed.StartCluster(t, 3, 0)
	f := fixtureOn(t, cluster.Addrs()[0], cluster.Redis(t))
	f.plantUserData()
	f.do("SET", "odd{name", "words")
	want := map[string]string{}
	for i := range 30 {
		name := fmt.Sprint("order:", i)
		f.javaLock(name, javaOwner, 1)
		want[name] = "lock"
	}
	require.Equal(t, want, f.list())

	f.javaLock("marker", javaOwner, 1)
	f.reaches("redis://" + cluster.Addrs()[0] + "?addr=" + cluster.Addrs()[1])
	f.relock("ls", "--redis", cluster.Addrs()[1]+"/1").fails(t, exitUnavailable, "only database 0")
	checks := f.requireHealthy()
	for _, node := range cluster.Addrs() {
		require.Contains(t, checks, node+" eviction")
	}
	f.exercise()
	require.Contains(t, f.relock("demo", "--redis", cluster.Addrs()[2]).ok(t), demoPassed)
}
