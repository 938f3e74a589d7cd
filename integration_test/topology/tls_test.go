package topology_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

// selfSigned writes one identity for loopback, which both ends present and trust.
func selfSigned(t *testing.T) (file string, config *tls.Config) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "relock test"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	identity := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))(t)}))
	file = filepath.Join(t.TempDir(), "identity.pem")
	require.NoError(t, os.WriteFile(file, identity, 0o600))

	config = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{must(tls.X509KeyPair(identity, identity))(t)}}
	require.True(t, config.RootCAs.AppendCertsFromPEM(identity))
	return file, config
}

func TestEveryPrimitiveWorksOverMutualTLS(t *testing.T) {
	ctx := begin(t)
	testbed.NeedRealServer(t)
	file, config := selfSigned(t)
	port := must(testbed.ReservePort())(t)
	t.Cleanup(port.Release)
	server, err := testbed.Launch("--tls-port", strconv.Itoa(port.Number), "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file)
	if err != nil && strings.Contains(err.Error(), "Bad directive") {
		testbed.Skip(t, "a redis-server built with TLS")
	}
	require.NoError(t, err)
	t.Cleanup(server.Close)

	s := newStandoff(ctx, t, func(t testing.TB) *redis.Client {
		return testbed.Connect(t, &redis.Options{Addr: port.Addr(), TLSConfig: config})
	}, "")
	s.awaitSubscriptions(false, server)
	s.resolve()

	distrustful := testbed.Connect(t, &redis.Options{Addr: port.Addr(), DialerRetries: 1, TLSConfig: &tls.Config{RootCAs: x509.NewCertPool()}})
	err = rlock.New(newClient(t, distrustful), job).Do(ctx, nothing)
	requireOutage(t, err)
	require.ErrorAs(t, err, &x509.UnknownAuthorityError{})
}
