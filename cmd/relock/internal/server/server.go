// Package server turns an address, as an operator writes it, into a go-redis client.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// reachTimeout bounds the first exchange with each host.
const reachTimeout = 5 * time.Second

// Server is a standalone Redis, a master behind Sentinel, or a cluster.
type Server struct {
	Redis       redis.UniversalClient
	Description string
}

// Connect asks the first host that answers what it is, and returns a client to match.
func (a *Address) Connect(ctx context.Context) (*Server, error) {
	var err error
	for _, host := range a.hosts {
		var server *Server
		if server, err = a.connectThrough(ctx, host); err == nil || ctx.Err() != nil {
			return server, err
		}
	}
	return nil, err
}

// EachMaster calls fn for every master, concurrently.
func (s *Server) EachMaster(ctx context.Context, fn func(context.Context, *redis.Client) error) error {
	if cluster, ok := s.Redis.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, fn)
	}
	return fn(ctx, s.Redis.(*redis.Client))
}

func (a *Address) connectThrough(ctx context.Context, host string) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, max(reachTimeout, a.options.DialTimeout))
	defer cancel()

	server, err := a.identify(ctx, host)
	if err != nil {
		return nil, err
	}
	err = server.Redis.Ping(ctx).Err()
	if err == nil || redis.IsPermissionError(err) { // an ACL need not allow PING
		return server, nil
	}
	server.Redis.Close()
	if errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("this Sentinel watches no master named %q", a.master)
	}
	return nil, err
}

func (a *Address) identify(ctx context.Context, host string) (*Server, error) {
	if a.master != "" {
		return a.behindSentinel(a.master), nil
	}

	options := *a.options
	options.Addr, options.DB, options.MaxRetries, options.DialerRetries = host, 0, -1, 1
	options.ContextTimeoutEnabled = true
	if a.sentinel.password != "" {
		options.Username, options.Password = a.sentinel.user, a.sentinel.password
	}
	probe := redis.NewClient(&options)
	defer probe.Close()

	greeting, err := Hello(ctx, probe)
	switch {
	case err != nil:
		return nil, err
	case greeting.Mode == "sentinel":
		master, err := onlyMaster(ctx, probe)
		if err != nil {
			return nil, err
		}
		return a.behindSentinel(master), nil
	case greeting.Mode == "cluster" && a.options.DB != 0:
		return nil, errors.New("a cluster has only database 0")
	case greeting.Mode == "cluster":
		return &Server{redis.NewClusterClient(a.universal().Cluster()), "cluster at " + a.String()}, nil
	case len(a.hosts) > 1:
		return nil, errors.New("several hosts were given, but this one is neither Sentinel nor Cluster")
	}
	direct := *a.options
	direct.ContextTimeoutEnabled = true
	return &Server{redis.NewClient(&direct), "Redis at " + host}, nil
}

func (a *Address) behindSentinel(master string) *Server {
	options := a.universal()
	options.MasterName = master
	options.SentinelUsername, options.SentinelPassword = a.sentinel.user, a.sentinel.password
	return &Server{redis.NewFailoverClient(options.Failover()), fmt.Sprintf("master %s of Sentinel at %s", master, a)}
}

func (a *Address) universal() *redis.UniversalOptions {
	o := a.options
	return &redis.UniversalOptions{
		Addrs: a.hosts, DB: o.DB, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		ClientName: o.ClientName, Protocol: o.Protocol, ContextTimeoutEnabled: true,
		DialTimeout: o.DialTimeout, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
	}
}

func onlyMaster(ctx context.Context, sentinel *redis.Client) (string, error) {
	masters := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "MASTERS")
	if err := sentinel.Process(ctx, masters); err != nil {
		return "", err
	}
	var names []string
	for _, master := range masters.Val() {
		names = append(names, master["name"])
	}
	if len(names) != 1 {
		return "", fmt.Errorf("add ?master_name=NAME: this Sentinel watches %s", cmp.Or(strings.Join(names, ", "), "no master"))
	}
	return names[0], nil
}
