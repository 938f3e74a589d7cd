package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
)

// certificates names the PEM files of an address, under redis-cli's names for them.
type certificates struct{ authority, cert, key string }

func takeCertificates(query url.Values) certificates {
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}
	return certificates{take("cacert"), take("cert"), take("key")}
}

func (c certificates) load(config *tls.Config) error {
	if config == nil && c != (certificates{}) {
		return errors.New("cacert, cert and key need a rediss:// URL")
	}
	if c.authority != "" {
		pem, err := os.ReadFile(c.authority)
		if err != nil {
			return fmt.Errorf("cacert: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("cacert: %s holds no certificate", c.authority)
		}
	}
	if c.cert != "" || c.key != "" {
		pair, err := tls.LoadX509KeyPair(c.cert, cmp.Or(c.key, c.cert))
		if err != nil {
			return fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
