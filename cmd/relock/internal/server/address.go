package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Address says where Redis is and how to log in. Its String, and the errors that Parse returns,
// leave the password out.
type Address struct {
	hosts    []string // host:port, or one socket path
	options  *redis.Options
	master   string // the Sentinel master's name, if one was given
	sentinel login
}

type login struct{ user, password string }

type scheme struct{ tls, sentinel, socket bool }

var (
	schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+-]*)://`)
	knownScheme  = regexp.MustCompile(`^(?:redis|valkey)(s?)(?:[+-](sentinel|cluster|unix|socket))?$`)
	queryStart   = regexp.MustCompile(`\?[a-z_]+=`)
	hostName     = regexp.MustCompile(`^[\w.:%-]*$`)
)

// Parse reads host:port, a socket path or a URL. defaultPassword applies if the text has none.
func Parse(text, defaultPassword string) (*Address, error) {
	kind, rest, err := cutScheme(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	account, rest := cutLogin(rest)
	rest, fragment, _ := strings.Cut(rest, "#")
	rest, rawQuery, _ := strings.Cut(rest, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, errors.New("the options after ? are not URL-encoded")
	}

	a := &Address{master: cmp.Or(take(query, "master_name"), fragment)}
	base := url.URL{Scheme: "unix", Path: unescape(rest)}
	if kind.socket {
		a.hosts = []string{base.Path}
	} else if base, err = a.readLocation(kind, rest, query); err != nil {
		return nil, err
	}

	account = a.readLogins(kind, account, query)
	certificates := takeCertificates(query)
	base.RawQuery = query.Encode()
	if a.options, err = redis.ParseURL(base.String()); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "redis: "))
	}
	a.options.Username, a.options.Password = account.user, cmp.Or(account.password, defaultPassword)
	// A server with no password accepts any for the default user, so one password can serve both.
	if a.sentinel == (login{}) && account.user == "" {
		a.sentinel.password = a.options.Password
	}
	return a, certificates.load(a.options.TLSConfig)
}

func (a *Address) String() string {
	return strings.Join(a.hosts, ",")
}

func cutScheme(text string) (scheme, string, error) {
	match := schemePrefix.FindStringSubmatch(text)
	switch {
	case text == "":
		return scheme{}, "", errors.New("it is empty")
	case match == nil:
		path := strings.TrimPrefix(text, "unix:")
		if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "./") {
			return scheme{socket: true}, path, nil
		}
		return scheme{}, text, nil
	}

	name, rest := strings.ToLower(match[1]), text[len(match[0]):]
	if name == "unix" || name == "tcp" {
		return scheme{socket: name == "unix"}, rest, nil
	}
	parts := knownScheme.FindStringSubmatch(name)
	if parts == nil {
		return scheme{}, "", fmt.Errorf("the scheme %s is not redis, rediss, redis+sentinel or unix", name)
	}
	return scheme{tls: parts[1] != "", sentinel: parts[2] == "sentinel", socket: parts[2] == "unix" || parts[2] == "socket"}, rest, nil
}

// cutLogin splits at the last @ before the options. url.Parse would split a password that holds
// an unescaped / ? or #, and then quote its pieces in an error.
func cutLogin(text string) (login, string) {
	end := len(text)
	if found := queryStart.FindStringIndex(text); found != nil {
		end = found[0]
	}
	at := strings.LastIndex(text[:end], "@")
	if at < 0 || strings.HasPrefix(text, "/") {
		return login{}, text
	}
	user, password, both := strings.Cut(text[:at], ":")
	if !both { // as redis-cli reads it
		user, password = "", user
	}
	return login{unescape(user), unescape(password)}, text[at+1:]
}

// readLocation reads "host,host/master/db", and returns the URL of the first host.
func (a *Address) readLocation(kind scheme, text string, query url.Values) (url.URL, error) {
	hosts, path, _ := strings.Cut(text, "/")
	port := "6379"
	if kind.sentinel || a.master != "" {
		port = "26379"
	}
	if kind.sentinel && a.master == "" && !isNumber(path) {
		a.master, path, _ = strings.Cut(path, "/")
	}
	if path = strings.Trim(path, "/"); path != "" && !isNumber(path) {
		return url.URL{}, errors.New("what follows the host is not a database number")
	}

	for _, host := range append(strings.Split(hosts, ","), query["addr"]...) {
		host, err := withPort(host, port)
		if err != nil {
			return url.URL{}, err
		}
		a.hosts = append(a.hosts, host)
	}
	query.Del("addr")

	first := url.URL{Scheme: "redis", Host: a.hosts[0], Path: "/" + path}
	if kind.tls {
		first.Scheme = "rediss"
	}
	return first, nil
}

// readLogins sets the login for Sentinel and returns the one for Redis.
func (a *Address) readLogins(kind scheme, account login, query url.Values) login {
	a.sentinel = login{take(query, "sentinel_username"), take(query, "sentinel_password")}
	inQuery := login{take(query, "username"), take(query, "password")}
	if inQuery == (login{}) {
		return account
	}
	if a.master != "" && !kind.sentinel && a.sentinel == (login{}) {
		a.sentinel = account // go-redis's spelling: Sentinel's before the @, the master's after the ?
		return inQuery
	}
	return login{cmp.Or(inQuery.user, account.user), cmp.Or(inQuery.password, account.password)}
}

func withPort(text, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
	}
	isIP := net.ParseIP(strings.Split(host, "%")[0]) != nil
	if text == "" || !hostName.MatchString(host) || isNumber(host) || (strings.Contains(host, ":") && !isIP) {
		return "", errors.New("expected host:port, or a URL such as redis://host:6379/0")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", errors.New("the port is not a number from 1 to 65535")
	}
	return net.JoinHostPort(cmp.Or(host, "localhost"), port), nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}

// unescape leaves text alone if it is not valid percent-encoding.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func take(query url.Values, name string) string {
	defer query.Del(name)
	return query.Get(name)
}
