// Package server turns an address, as an operator writes it, into a go-redis client.
package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// reachTimeout bounds the first exchange, for each host that may have to be tried.
const reachTimeout = 5 * time.Second

// Server is a standalone Redis, a master behind Sentinel, or a cluster.
type Server struct {
	Redis       redis.UniversalClient
	Description string
}

// Connect returns a client that has had an answer.
func (a *Address) Connect(ctx context.Context) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(a.hosts))*reachTimeout)
	defer cancel()

	server, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	err = server.Redis.Ping(ctx).Err()
	if err == nil || redis.IsPermissionError(err) { // an ACL need not allow PING
		return server, nil
	}
	server.Redis.Close()
	if errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("this Sentinel watches no master named %q", a.sentinel.MasterName)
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

func (a *Address) open(ctx context.Context) (*Server, error) {
	switch {
	case a.sentinel != nil:
		return &Server{redis.NewFailoverClient(a.sentinel), fmt.Sprintf("master %s of Sentinel at %s", a.sentinel.MasterName, a)}, nil
	case a.cluster != nil:
		return a.onCluster(a.cluster), nil
	}

	o, probing := a.single, *a.single
	probing.DB, probing.MaxRetries, probing.DialerRetries = 0, -1, 1
	probe := redis.NewClient(&probing)
	defer probe.Close()
	switch greeting, err := Hello(ctx, probe); {
	case err != nil:
		return nil, err
	case greeting.Mode == "sentinel":
		return nil, errors.New("this is a Sentinel: add ?master_name=NAME")
	case greeting.Mode == "cluster" && o.DB != 0:
		return nil, errors.New("a cluster has only database 0")
	case greeting.Mode == "cluster":
		return a.onCluster(&redis.ClusterOptions{
			Addrs: a.hosts, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
			ClientName: o.ClientName, Protocol: o.Protocol, ContextTimeoutEnabled: true,
			DialTimeout: o.DialTimeout, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		}), nil
	}
	return &Server{redis.NewClient(o), "Redis at " + a.String()}, nil
}

func (a *Address) onCluster(options *redis.ClusterOptions) *Server {
	return &Server{redis.NewClusterClient(options), "cluster at " + a.String()}
}
