package testbed

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name under which the Sentinels know their master.
const MasterName = "relock"

const sentinelCount = 3

// Sentinel is a master and a replica under three Sentinels, which fail over after a second's silence.
type Sentinel struct {
	Nodes     Group // the master and the replica, whichever is which by now
	Sentinels Group
}

// LaunchSentinel starts the group and waits until it could fail over. args go to the two nodes.
func LaunchSentinel(args ...string) (*Sentinel, error) {
	pair, err := LaunchReplicated(args...)
	if err != nil {
		return nil, err
	}
	s := &Sentinel{Nodes: Group{pair.Master, pair.Replica}}
	if err := s.watch(pair.Master); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// StartSentinel is LaunchSentinel for a test.
func StartSentinel(t testing.TB, args ...string) *Sentinel {
	t.Helper()
	return startTopology(t, func() (*Sentinel, error) { return LaunchSentinel(args...) })
}

func (s *Sentinel) watch(master *Server) (err error) {
	if s.Sentinels, err = LaunchGroup(sentinelCount, "--sentinel"); err != nil {
		return err
	}
	host, port := hostPort(master)
	err = s.Sentinels.each(func(sentinel *Server) error {
		return errors.Join(
			admin(sentinel, "SENTINEL", "MONITOR", MasterName, host, port, sentinelCount/2+1).Err(),
			admin(sentinel, "SENTINEL", "SET", MasterName, "down-after-milliseconds", 1000, "failover-timeout", 3000).Err())
	})
	if err != nil {
		return err
	}
	return s.Settle()
}

// Options are those of a go-redis client that follows the master.
func (s *Sentinel) Options() *redis.FailoverOptions {
	return &redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: s.Sentinels.Addrs()}
}

// Redis returns a client that follows the master, and is closed with the test.
func (s *Sentinel) Redis(t testing.TB) *redis.Client {
	client := redis.NewFailoverClient(s.Options())
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Master returns the node that most Sentinels name.
func (s *Sentinel) Master() (*Server, error) {
	votes := map[string]int{}
	for _, sentinel := range s.Sentinels {
		named, err := probe(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
		if err != nil {
			continue
		}
		addr := net.JoinHostPort(named[0], named[1])
		if votes[addr]++; votes[addr] > sentinelCount/2 {
			return s.Nodes.at(addr)
		}
	}
	return nil, fmt.Errorf("no majority of Sentinels names one master: %v", votes)
}

// AwaitSuccessor waits until the Sentinels have replaced a master, which need not be running.
func (s *Sentinel) AwaitSuccessor(old *Server) (successor *Server, err error) {
	err = settle("a new master", func() (err error) {
		if successor, err = s.Master(); successor == old {
			return errors.New("the Sentinels still name the old one")
		}
		return err
	})
	return successor, err
}

// Failover promotes the replica of a healthy master. The old master goes on taking writes for
// some ten seconds, until the Sentinels demote it: Settle waits for that.
func (s *Sentinel) Failover() error {
	old, err := s.Master()
	if err != nil {
		return err
	}
	err = settle("a Sentinel to begin a failover", func() error {
		return admin(s.Sentinels[0], "SENTINEL", "FAILOVER", MasterName).Err()
	})
	if err == nil {
		_, err = s.AwaitSuccessor(old)
	}
	return err
}

// Settle waits until the group could fail over again. Every server must be running.
func (s *Sentinel) Settle() error {
	return settle("the Sentinels", func() error {
		master, err := s.Master()
		if err != nil {
			return err
		}
		replica := s.Nodes.Without(master)[0]
		if err := follows(replica, master); err != nil {
			return err
		}
		return s.Sentinels.each(func(sentinel *Server) error { return watches(sentinel, master, replica) })
	})
}

// watches fails unless a Sentinel knows its peers and sees both nodes healthy in their roles.
func watches(sentinel, master, replica *Server) error {
	summary := fmt.Sprintf("status=ok,address=%s,slaves=1,sentinels=%d", master.Addr(), sentinelCount)
	if err := expect(sentinel, summary, "INFO", "sentinel"); err != nil {
		return err
	}
	replicas, err := admin(sentinel, "SENTINEL", "REPLICAS", MasterName).Slice()
	if err != nil {
		return err
	}
	seen := fmt.Sprint(replicas)
	healthy := []string{"name " + replica.Addr(), "flags slave ", "role-reported slave"}
	if slices.ContainsFunc(healthy, func(sign string) bool { return !strings.Contains(seen, sign) }) {
		return fmt.Errorf("the replica is not fit for promotion: %s", seen)
	}
	return nil
}

// Close ends every server.
func (s *Sentinel) Close() { slices.Concat(s.Sentinels, s.Nodes).Close() }
