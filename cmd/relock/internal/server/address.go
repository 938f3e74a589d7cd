package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Address says where Redis is and how to log in. Its String, and the errors that Parse returns,
// leave the password out.
type Address struct {
	hosts []string
	// Exactly one of these is set. A single host may yet turn out to be a cluster's.
	single   *redis.Options
	cluster  *redis.ClusterOptions
	sentinel *redis.FailoverOptions
}

var (
	// A number alone is a port, and = is from some other list of settings, with a password in it.
	notAHost = regexp.MustCompile(`^\d*$|[=,]`)
	// A parser's error goes on to quote its input.
	quotation = regexp.MustCompile(`(?s)(: | ?").*`)
)

// Parse reads host:port, a socket path or a go-redis URL. defaultPassword applies if the text has none.
func Parse(text, defaultPassword string) (*Address, error) {
	u, err := url.Parse(withScheme(strings.TrimSpace(text)))
	switch {
	case text == "":
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, unreadable(errors.Unwrap(err))
	case u.Fragment != "" || u.Scheme != "unix" && notAHost.MatchString(u.Host):
		return nil, unreadable(errors.New("no host"))
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, unreadable(err)
	}
	certificates := takeCertificates(query)
	u.RawQuery = query.Encode()

	a := &Address{}
	config, err := a.read(u.String(), query, defaultPassword)
	if err != nil {
		return nil, unreadable(err)
	}
	return a, certificates.load(config)
}

func (a *Address) String() string { return strings.Join(a.hosts, ",") }

func withScheme(text string) string {
	switch {
	case strings.HasPrefix(text, "/"):
		return "unix://" + text
	case !strings.Contains(text, "://"):
		return "redis://" + text
	}
	return text
}

// read returns the TLS settings of the options that it has made.
func (a *Address) read(text string, query url.Values, password string) (config *tls.Config, err error) {
	switch {
	case query.Has("master_name"):
		if a.sentinel, err = redis.ParseFailoverURL(text); err == nil {
			o := a.sentinel
			o.Password, o.SentinelPassword = cmp.Or(o.Password, password), cmp.Or(o.SentinelPassword, password)
			a.hosts, config, o.ContextTimeoutEnabled = o.SentinelAddrs, o.TLSConfig, true
		}
	case query.Has("addr"):
		if a.cluster, err = redis.ParseClusterURL(text); err == nil {
			o := a.cluster
			a.hosts, config, o.Password, o.ContextTimeoutEnabled = o.Addrs, o.TLSConfig, cmp.Or(o.Password, password), true
		}
	default:
		if a.single, err = redis.ParseURL(text); err == nil {
			o := a.single
			a.hosts, config, o.Password, o.ContextTimeoutEnabled = []string{o.Addr}, o.TLSConfig, cmp.Or(o.Password, password), true
		}
	}
	return config, err
}

func unreadable(err error) error {
	return fmt.Errorf("%s; expected host:port or redis://user:password@host:port/db, with symbols in the password percent-encoded",
		quotation.ReplaceAllString(strings.TrimPrefix(err.Error(), "redis: "), ""))
}
